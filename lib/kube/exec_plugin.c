#include "kube/exec_plugin.h"

#include <string.h>
#include <unistd.h>

#include "base/base64.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/fields.h"
#include "base/string_list.h"
#include "base/text.h"
#include "base/timer.h"

enum {
    MAX_OUTPUT_BYTES = 1 << 20,
    TIMEOUT_SECONDS = 60
};

struct exec_plugin {
    uv_process_t process;
    uv_pipe_t pipe;
    struct timer *deadline;
    json_object *section;
    struct buffer output;
    char chunk[4096];
    bool exited;
    bool output_ended;
    int open_handles;
    exec_plugin_cb done;
    void *userdata;
};

static const struct field status_fields[] = {
    {FIELD("token", STRING, struct exec_credential, token)},
    {FIELD("clientCertificateData", STRING, struct exec_credential, certificate)},
    {FIELD("clientKeyData", STRING, struct exec_credential, key)},
    {FIELD("expirationTimestamp", TIME, struct exec_credential, expires_at)},
    {0},
};

static void on_handle_closed(uv_handle_t *handle)
{
    struct exec_plugin *run = handle->data;

    if (--run->open_handles > 0)
        return;
    json_object_put(run->section);
    buffer_cleanup(&run->output);
    free(run);
}

void exec_plugin_cancel(struct exec_plugin *run)
{
    if (!run)
        return;

    run->done = NULL;
    timer_free(run->deadline);
    uv_close((uv_handle_t *)&run->pipe, on_handle_closed);

    /* A live process keeps its handle until it has been reaped. */
    if (run->exited)
        uv_close((uv_handle_t *)&run->process, on_handle_closed);
    else
        uv_process_kill(&run->process, SIGKILL);
}

static void fail(struct exec_plugin *run, const char *problem)
{
    CLEANUP(heap) char *failure = NULL;

    failure = xasprintf("credential plugin %s: %s", jget_str(run->section, "command"), problem);
    run->done(NULL, failure, run->userdata);
    exec_plugin_cancel(run);
}

static int decode_output(struct exec_plugin *run, struct exec_credential *credential,
                         struct arena *arena, struct error *err)
{
    CLEANUP(json) json_object *reply = NULL;
    const char *version = jget_str(run->section, "apiVersion");

    if (json_parse(buffer_text(&run->output), run->output.len, &reply, err) < 0)
        return error_code(err);
    if (!text_equal(jget_str(reply, "apiVersion"), version))
        return error_set(err, -EINVAL, "its answer must have the apiVersion %s", version);
    if (fields_decode(jget(reply, "status"), status_fields, credential, arena, err) < 0)
        return error_under(err, "status");
    if (text_empty(credential->certificate) != text_empty(credential->key))
        return error_set(err, -EINVAL, "it gave only one of a certificate and its key");
    if (text_empty(credential->token) && text_empty(credential->certificate))
        return error_set(err, -EINVAL, "it gave neither a token nor a certificate");
    return 0;
}

static void finish_if_complete(struct exec_plugin *run)
{
    CLEANUP(arena) struct arena arena = {0};
    struct exec_credential credential = {0};
    struct error err;

    if (!run->exited || !run->output_ended)
        return;
    if (decode_output(run, &credential, &arena, &err) < 0) {
        fail(run, error_text(&err));
        return;
    }
    run->done(&credential, NULL, run->userdata);
    exec_plugin_cancel(run);
}

static void on_plugin_exit(uv_process_t *process, int64_t status, int signal_number)
{
    struct exec_plugin *run = process->data;
    char problem[64];

    run->exited = true;
    if (!run->done) {
        uv_close((uv_handle_t *)process, on_handle_closed);
    } else if (status != 0 || signal_number != 0) {
        text_format(problem, sizeof(problem), "it failed with status %d",
                    signal_number ? 128 + signal_number : (int)status);
        fail(run, problem);
    } else {
        finish_if_complete(run);
    }
}

static void lend_chunk(uv_handle_t *handle, size_t suggested, uv_buf_t *ret)
{
    struct exec_plugin *run = handle->data;

    (void)suggested;
    *ret = uv_buf_init(run->chunk, sizeof(run->chunk));
}

static void on_output(uv_stream_t *stream, ssize_t len, const uv_buf_t *data)
{
    struct exec_plugin *run = stream->data;

    if (len < 0) {
        uv_read_stop(stream);
        run->output_ended = true;
        finish_if_complete(run);
    } else if (run->output.len + (size_t)len > MAX_OUTPUT_BYTES) {
        fail(run, "it printed more than 1 MiB");
    } else {
        buffer_append(&run->output, data->base, (size_t)len);
    }
}

static void on_deadline(void *userdata)
{
    fail(userdata, "it gave no answer in time");
}

static json_object *describe_cluster(const struct kube_config *config, const char *ca)
{
    CLEANUP(arena) struct arena arena = {0};
    json_object *cluster = json_from_text(config->exec_cluster);

    jset(cluster, "certificate-authority-data", jstr(base64_encode(ca, &arena)));
    return cluster;
}

static void build_environment(json_object *section, const struct kube_config *config,
                              const char *ca, struct string_list *environment)
{
    CLEANUP(json) json_object *variables = json_object_new_object();
    CLEANUP(json) json_object *info = json_object_new_object();
    bool wants_cluster = jget_bool(section, "provideClusterInfo");

    jset(info, "apiVersion", jstr(jget_str(section, "apiVersion")));
    jset(info, "kind", jstr("ExecCredential"));
    jset(info, "spec",
         JOBJ({"interactive", jbool(false)},
              {"cluster", wants_cluster ? describe_cluster(config, ca) : NULL}));

    JSON_FOREACH(variable, jget(section, "env")) {
        const char *value = json_object_get_string(jget(variable, "value"));
        jset(variables, text_or(jget_str(variable, "name"), "_"), jstr(text_or(value, "")));
    }
    jset(variables, "KUBERNETES_EXEC_INFO", jstr(json_text(info)));

    for (char **inherited = environ; *inherited; inherited++) {
        CLEANUP(heap) char *inherited_name = xstrndup(*inherited, strcspn(*inherited, "="));
        if (!jmember(variables, inherited_name))
            string_list_add(environment, *inherited);
    }
    json_object_object_foreach(variables, name, text)
        string_list_adopt(environment, xasprintf("%s=%s", name, jas_str(text)));
}

static int spawn(uv_loop_t *loop, struct exec_plugin *run, const struct string_list *environment)
{
    CLEANUP(string_list) struct string_list arguments = {0};

    string_list_add(&arguments, jget_str(run->section, "command"));
    JSON_FOREACH(argument, jget(run->section, "args"))
        string_list_add(&arguments, text_or(json_object_get_string(argument), ""));

    uv_stdio_container_t streams[] = {
        {.flags = UV_IGNORE},
        {.flags = UV_CREATE_PIPE | UV_WRITABLE_PIPE, .data.stream = (uv_stream_t *)&run->pipe},
        {.flags = UV_INHERIT_FD, .data.fd = STDERR_FILENO},
    };
    uv_process_options_t options = {
        .file = arguments.items[0],
        .args = arguments.items,
        .env = environment->items,
        .stdio = streams,
        .stdio_count = ARRAY_LEN(streams),
        .exit_cb = on_plugin_exit,
    };
    return uv_spawn(loop, &run->process, &options);
}

int exec_plugin_start(uv_loop_t *loop, const struct kube_config *config, const char *ca,
                      exec_plugin_cb done, void *userdata, struct exec_plugin **ret,
                      struct error *err)
{
    CLEANUP(string_list) struct string_list environment = {0};
    struct exec_plugin *run = NEW(struct exec_plugin);

    run->section = json_from_text(config->exec);
    run->done = done;
    run->userdata = userdata;
    run->deadline = timer_new(loop, on_deadline, run);
    uv_pipe_init(loop, &run->pipe, false);
    build_environment(run->section, config, ca, &environment);

    int r = spawn(loop, run, &environment);
    run->process.data = run;
    run->pipe.data = run;
    run->open_handles = 2;
    if (r < 0) {
        error_fill(err, r, "cannot run the credential plugin %s: %s. %s",
                   jget_str(run->section, "command"), uv_strerror(r),
                   text_or(jget_str(run->section, "installHint"), "Is it installed?"));
        run->exited = true;
        exec_plugin_cancel(run);
        return r;
    }

    uv_read_start((uv_stream_t *)&run->pipe, lend_chunk, on_output);
    timer_start(run->deadline, TIMEOUT_SECONDS * SECOND_MS);
    *ret = run;
    return 0;
}
