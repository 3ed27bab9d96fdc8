/* What QEMU says on its control socket. */
#include "launcher/qemu/qmp.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "fuzz.h"

static void on_message(const char *name, json_object *data, void *userdata)
{
    (void)userdata;
    REQUIRE(name && json_text(data));
}

static void on_closed(void *userdata)
{
    uv_close(userdata, NULL);
}

void fuzz_one(const char *text, size_t len)
{
    struct qmp qmp = {on_message, on_message, on_closed, .userdata = &qmp.pipe};
    int ends[2];

    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    qmp_init(&qmp, uv_default_loop());
    uv_pipe_open(&qmp.pipe, ends[0]);
    qmp_start(&qmp);
    fd_write_all(ends[1], text, len);
    shutdown(ends[1], SHUT_WR);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    close(ends[1]);
}
