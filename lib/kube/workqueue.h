/* Keys that wait to be reconciled. Many run at once, but never one key twice: a key added while it
 * runs runs once more afterwards. Namespaces take turns, and each turn of the loop starts only a
 * few milliseconds of work. Loop thread only. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

struct workqueue;
struct work;

struct workqueue_options {
    const char *name; /* Borrowed; for metrics. */
    size_t max_running;
    int64_t longest_backoff_ms;
    /* Must lead to exactly one work_done() or retry, at once or later. */
    void (*run)(struct work *work, void *userdata);
    void *userdata;
};

/* The queue starts paused. The caller owns it. */
struct workqueue *workqueue_new(uv_loop_t *loop, const struct workqueue_options *options);

/* Consumes `queue`, which may be NULL and must have nothing running. */
void workqueue_free(struct workqueue *queue);

/* A paused queue collects keys and starts none. */
void workqueue_set_paused(struct workqueue *queue, bool paused);
size_t workqueue_running(const struct workqueue *queue);

/* These three copy `key`, and never run it before returning. */
void workqueue_add(struct workqueue *queue, const char *key);

/* For a resync. Periodic work runs at most two at a time, after work that a change has caused. */
void workqueue_add_periodic(struct workqueue *queue, const char *key);

/* A key whose delay is over counts as periodic. Of two delays for one key, the earlier stands. */
void workqueue_add_after(struct workqueue *queue, const char *key, int64_t delay_ms);

/* Borrowed until the work ends. */
const char *work_key(const struct work *work);

/* How long the work has been running. */
double work_seconds(const struct work *work);

/* Ends the work and resets its key's back-off. With `again_after_ms` of 0 or more the key runs
 * again then. */
void work_done(struct work *work, int64_t again_after_ms);
#define WORK_NOT_AGAIN INT64_C(-1)

/* Ends one step of the work. Its key runs again before the others of its namespace, so that in a
 * burst the first objects are finished first. */
void work_continue(struct work *work);

/* Ends work that can wait. Such keys run again at 20 a second, or at one a second while the queue
 * is busy, unless something else asks for them first. */
void work_put_off(struct work *work);

/* Whether this is the turn that work_put_off() asked for. */
bool work_was_put_off(const struct work *work);

/* Ends the work; its key runs again after a delay that doubles from 5 ms. All keys together get
 * 10 retries a second after the first 100. */
void work_retry(struct work *work);

/* The same, for a caller that works out the key's own delay. */
void work_retry_after(struct work *work, int64_t own_ms);
