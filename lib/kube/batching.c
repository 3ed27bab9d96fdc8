#include "kube/batching.h"

#include "base/deferred.h"
#include "base/memory.h"
#include "base/timer.h"

enum {
    BUSY_REQUESTS = 8,
    PAUSES_PER_REQUEST = 8,
    LONGEST_PAUSE_MS = 20, /* An admission request may have to wait this long. */
};

struct kube_batching {
    uv_prepare_t before_poll;
    struct deferred *next_turn;
    const struct kube_client *client;
};

int64_t kube_batching_pause_ms(struct kube_load load)
{
    if (load.open_requests < BUSY_REQUESTS)
        return 0;
    return MIN(load.request_ms / PAUSES_PER_REQUEST, LONGEST_PAUSE_MS);
}

static void do_nothing(void *userdata)
{
    (void)userdata;
}

static void pause_if_idle(uv_prepare_t *handle)
{
    const struct kube_batching *batching = handle->data;
    int64_t pause_ms = kube_batching_pause_ms(kube_client_load(batching->client));

    if (pause_ms == 0)
        return;

    /* libuv also reports 0 when it only has sockets to register, and would then block. */
    int idle_ms = uv_backend_timeout(handle->loop);
    if (idle_ms == 0) {
        deferred_schedule(batching->next_turn);
        return;
    }
    uv_sleep((unsigned)(idle_ms < 0 ? pause_ms : MIN(pause_ms, idle_ms)));
    uv_update_time(handle->loop);
}

struct kube_batching *kube_batching_start(const struct kube_client *client)
{
    struct kube_batching *batching = NEW(struct kube_batching);
    uv_loop_t *loop = kube_client_loop(client);

    batching->client = client;
    batching->next_turn = deferred_new(loop, do_nothing, NULL);
    uv_prepare_init(loop, &batching->before_poll);
    batching->before_poll.data = batching;
    uv_prepare_start(&batching->before_poll, pause_if_idle);
    uv_unref((uv_handle_t *)&batching->before_poll);
    return batching;
}

void kube_batching_free(struct kube_batching *batching)
{
    if (!batching)
        return;
    deferred_free(batching->next_turn);
    uv_close((uv_handle_t *)&batching->before_poll, handle_free_data);
}
