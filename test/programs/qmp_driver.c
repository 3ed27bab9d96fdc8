/* Sends commands to a real QEMU through the launcher's QMP client, for test_qemu.py.
 *
 * Usage: qmp-driver COMMANDS, with a connected socket as standard input. COMMANDS is a JSON array
 * of {execute, arguments, file}. A command's `file` is opened and passed as a descriptor. All
 * commands are queued at once. Each reply and event is printed as a line of JSON. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "launcher/qemu/qmp.h"

struct driver {
    struct qmp *qmp;
    size_t unanswered;
};

/* Consumes `line`. */
static void print(json_object *line)
{
    puts(json_text(line));
    json_object_put(line);
}

static void on_event(const char *name, json_object *data, void *userdata)
{
    (void)userdata;
    print(JOBJ({"event", jstr(name)}, {"data", json_object_get(data)}));
}

static void on_reply(const struct qmp_reply *reply, void *userdata)
{
    struct driver *driver = userdata;

    print(JOBJ({"return", json_object_get(reply->value)}, {"class", jstr(reply->error_class)},
               {"error", jstr(reply->error)}));
    if (--driver->unanswered == 0)
        qmp_free(driver->qmp);
}

int main(int argc, char **argv)
{
    CLEANUP(json) json_object *commands = json_from_text(argc == 2 ? argv[1] : NULL);
    struct driver driver = {.unanswered = jlen(commands)};
    uv_loop_t *loop = uv_default_loop();

    if (driver.unanswered == 0)
        return EXIT_FAILURE;

    driver.qmp = qmp_open(loop, dup(STDIN_FILENO), (struct qmp_listener){.on_event = on_event});
    JSON_FOREACH(item, commands) {
        const char *file = jget_str(item, "file");
        const struct qmp_command command = {
            jget_str(item, "execute"), json_object_get(jget(item, "arguments")), on_reply, &driver};

        qmp_send_with_fd(driver.qmp, command, file ? open(file, O_RDONLY) : -1);
    }
    uv_run(loop, UV_RUN_DEFAULT);
    return uv_loop_close(loop) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
