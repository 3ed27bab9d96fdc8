#include "http/curl_loop.h"

#include "base/memory.h"
#include "base/timer.h"

struct curl_loop {
    uv_loop_t *loop;
    CURLM *multi;
    struct timer *timer;
    void (*progressed)(void *userdata);
    void *userdata;
};

struct socket_poll {
    uv_poll_t handle;
    curl_socket_t fd;
    struct curl_loop *driver;
};

static void step(struct curl_loop *driver, curl_socket_t fd, int events)
{
    int running = 0;

    curl_multi_socket_action(driver->multi, fd, events, &running);
    driver->progressed(driver->userdata);
}

static void on_socket_ready(uv_poll_t *handle, int status, int events)
{
    const struct socket_poll *poll = handle->data;
    int ready = 0;

    /* On POLLERR libuv gives an error and no events. */
    if (status < 0)
        ready |= CURL_CSELECT_ERR;
    if (events & UV_READABLE)
        ready |= CURL_CSELECT_IN;
    if (events & UV_WRITABLE)
        ready |= CURL_CSELECT_OUT;
    step(poll->driver, poll->fd, ready);
}

static int on_socket_change(CURL *easy, curl_socket_t fd, int wanted, void *userdata,
                            void *socket_data)
{
    struct curl_loop *driver = userdata;
    struct socket_poll *poll = socket_data;

    (void)easy;
    if (wanted == CURL_POLL_REMOVE) {
        if (poll)
            uv_close((uv_handle_t *)&poll->handle, handle_free_data);
        return 0;
    }

    if (!poll) {
        poll = NEW(struct socket_poll);
        if (uv_poll_init_socket(driver->loop, &poll->handle, fd) < 0)
            abort();
        poll->handle.data = poll;
        poll->fd = fd;
        poll->driver = driver;
        curl_multi_assign(driver->multi, fd, poll);
    }

    int events = wanted & CURL_POLL_IN ? UV_READABLE : 0;
    if (wanted & CURL_POLL_OUT)
        events |= UV_WRITABLE;
    uv_poll_start(&poll->handle, events, on_socket_ready);
    return 0;
}

static void on_timeout(void *userdata)
{
    step(userdata, CURL_SOCKET_TIMEOUT, 0);
}

static int on_timer_change(CURLM *multi, long timeout_ms, void *userdata)
{
    struct curl_loop *driver = userdata;

    (void)multi;
    if (timeout_ms < 0)
        timer_stop(driver->timer);
    else
        timer_start(driver->timer, timeout_ms);
    return 0;
}

struct curl_loop *curl_loop_new(uv_loop_t *loop, CURLM *multi, void (*progressed)(void *userdata),
                                void *userdata)
{
    struct curl_loop *driver = NEW(struct curl_loop);

    driver->loop = loop;
    driver->multi = multi;
    driver->timer = timer_new(loop, on_timeout, driver);
    driver->progressed = progressed;
    driver->userdata = userdata;

    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, on_socket_change);
    curl_multi_setopt(multi, CURLMOPT_SOCKETDATA, driver);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, on_timer_change);
    curl_multi_setopt(multi, CURLMOPT_TIMERDATA, driver);
    return driver;
}

void curl_loop_free(struct curl_loop *driver)
{
    timer_free(driver->timer);
    free(driver);
}
