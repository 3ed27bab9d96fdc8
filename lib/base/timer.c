#include "base/timer.h"

#include "base/memory.h"

struct timer {
    uv_timer_t handle;
    void (*expired)(void *userdata);
    void *userdata;
};

static void on_expiry(uv_timer_t *handle)
{
    struct timer *timer = handle->data;

    timer->expired(timer->userdata);
}

struct timer *timer_new(uv_loop_t *loop, void (*expired)(void *userdata), void *userdata)
{
    struct timer *timer = NEW(struct timer);

    uv_timer_init(loop, &timer->handle);
    timer->handle.data = timer;
    timer->expired = expired;
    timer->userdata = userdata;
    return timer;
}

void timer_start(struct timer *timer, int64_t delay_ms)
{
    /* libuv counts from the start of the loop's current iteration, so the timer would fire
     * early. */
    if (delay_ms > 0)
        uv_update_time(timer->handle.loop);
    uv_timer_start(&timer->handle, on_expiry, (uint64_t)MAX(delay_ms, 0), 0);
}

void timer_stop(struct timer *timer)
{
    uv_timer_stop(&timer->handle);
}

bool timer_running(const struct timer *timer)
{
    return uv_is_active((const uv_handle_t *)&timer->handle);
}

void timer_free(struct timer *timer)
{
    if (timer)
        uv_close((uv_handle_t *)&timer->handle, handle_free_data);
}

void handle_free_data(uv_handle_t *handle)
{
    free(handle->data);
}
