/* A one-shot timer that its owner can free at any moment, even from its own callback. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

struct timer;

/* Borrows `userdata`. The caller owns the result. */
struct timer *timer_new(uv_loop_t *loop, void (*expired)(void *userdata), void *userdata);

/* Replaces any earlier deadline. The callback never runs before this returns. */
void timer_start(struct timer *timer, int64_t delay_ms);
void timer_stop(struct timer *timer);
bool timer_running(const struct timer *timer);

/* Consumes `timer`, which may be NULL. No callback follows. */
void timer_free(struct timer *timer);

/* A libuv close callback for a handle whose `data` is the allocation that holds it. */
void handle_free_data(uv_handle_t *handle);
