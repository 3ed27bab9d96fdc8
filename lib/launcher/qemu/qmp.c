#include "launcher/qemu/qmp.h"

#include <string.h>

#include "base/log.h"

enum {
    MAX_MESSAGE_BYTES = 1 << 20
};

static void handle_message(struct qmp *qmp, const char *line, size_t len)
{
    CLEANUP(json) json_object *message = NULL;
    struct error err;

    if (json_parse(line, len, &message, &err) < 0)
        LOG(WARN, "QEMU sent an unreadable message", {"error", error_text(&err)});
    else if (jget(message, "error"))
        LOG(WARN, "QEMU refused a command", {"error", jget_str(message, "error.desc")});
    else if (jget_str(message, "event"))
        qmp->on_event(jget_str(message, "event"), jget(message, "data"), qmp->userdata);
    else if (jget_str(message, "id"))
        qmp->on_result(jget_str(message, "id"), jget(message, "return"), qmp->userdata);
}

static void lend_chunk(uv_handle_t *handle, size_t suggested, uv_buf_t *ret)
{
    struct qmp *qmp = handle->data;

    (void)suggested;
    *ret = uv_buf_init(qmp->chunk, sizeof(qmp->chunk));
}

static void on_read(uv_stream_t *stream, ssize_t len, const uv_buf_t *data)
{
    struct qmp *qmp = stream->data;
    const char *end = NULL;

    if (len < 0) {
        uv_read_stop(stream);
        buffer_cleanup(&qmp->input);
        qmp->on_closed(qmp->userdata);
        return;
    }

    if (qmp->input.len > MAX_MESSAGE_BYTES)
        buffer_cleanup(&qmp->input);
    buffer_append(&qmp->input, data->base, (size_t)len);
    while ((end = memchr(qmp->input.data, '\n', qmp->input.len))) {
        size_t line_len = (size_t)(end - qmp->input.data) + 1;
        handle_message(qmp, qmp->input.data, line_len);
        buffer_consume(&qmp->input, line_len);
    }
}

void qmp_init(struct qmp *qmp, uv_loop_t *loop)
{
    uv_pipe_init(loop, &qmp->pipe, false);
    qmp->pipe.data = qmp;
}

void qmp_start(struct qmp *qmp)
{
    uv_read_start((uv_stream_t *)&qmp->pipe, lend_chunk, on_read);
    qmp_execute(qmp, "qmp_capabilities");
}

/* A command is far smaller than the socket's buffer. If that is full, QEMU hangs anyway. */
void qmp_execute(struct qmp *qmp, const char *command)
{
    CLEANUP(json) json_object *message = JOBJ({"execute", jstr(command)}, {"id", jstr(command)});
    const char *text = json_text(message);
    uv_buf_t data = uv_buf_init((char *)text, (unsigned)strlen(text));

    uv_try_write((uv_stream_t *)&qmp->pipe, &data, 1);
}
