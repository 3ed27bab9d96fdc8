#include "launcher/qemu/qmp_call.h"

#include "base/file.h"
#include "base/timer.h"
#include "launcher/qemu/qmp.h"

struct call {
    struct qmp *qmp;
    struct timer *timeout;
    int code;
    json_object *value;
    struct error *err;
};

/* With both handles closed, the loop returns. */
static void end_call(struct call *call)
{
    qmp_free(call->qmp);
    timer_free(call->timeout);
}

static void on_reply(const struct qmp_reply *reply, void *userdata)
{
    struct call *call = userdata;

    if (reply->code < 0)
        call->code = error_set(call->err, reply->code, "QEMU: %s", reply->error);
    call->value = json_object_get(reply->value);
    end_call(call);
}

static void on_timeout(void *userdata)
{
    struct call *call = userdata;

    call->code = error_set(call->err, -ETIMEDOUT, "QEMU: no answer");
    end_call(call);
}

int qmp_call(int socket, const char *name, json_object *arguments, int64_t timeout_ms,
             json_object **ret, struct error *err)
{
    struct call call = {.err = err};
    uv_loop_t loop;

    int r = uv_loop_init(&loop);
    if (r < 0) {
        fd_cleanup(&socket);
        json_object_put(arguments);
        return error_set(err, r, "cannot start an event loop: %s", uv_strerror(r));
    }

    call.qmp = qmp_open(&loop, socket, (struct qmp_listener){0});
    call.timeout = timer_new(&loop, on_timeout, &call);
    qmp_send(call.qmp, (struct qmp_command){name, arguments, on_reply, &call});
    timer_start(call.timeout, timeout_ms);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);

    if (call.code == 0)
        *ret = call.value;
    return call.code;
}
