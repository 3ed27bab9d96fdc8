#include "kube/workqueue.h"

#include "base/clock.h"
#include "base/deferred.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/rate.h"
#include "base/timer.h"
#include "kube/fair_queue.h"
#include "kube/metrics.h"

enum {
    FIRST_BACKOFF_MS = 5,
    MAX_RUNNING_PERIODIC = 2,
    SPARE_PAUSE_MS = 50,
    SPARE_PAUSE_WHEN_BUSY_MS = 1000,
};

/* The most urgent comes first. */
enum urgency {
    CHANGED,
    PERIODIC, /* The clock or a resync asked for it. */
    SPARE,    /* Its reconcile has put it off. */
    URGENCY_COUNT
};

/* A queue starts no more work after this much of one turn of the loop. */
#define SECONDS_PER_TURN 0.002

#define QUEUE_LABELS(queue) \
    LABELS("controller", (queue)->options.name, "name", (queue)->options.name)

static struct metric depth = METRIC(GAUGE, "workqueue_depth", "Keys that wait to be reconciled.");
static struct metric adds = METRIC(COUNTER, "workqueue_adds_total", "Keys added.");
static struct metric retries =
    METRIC(COUNTER, "workqueue_retries_total", "Reconciles that are retried.");
static struct metric waited =
    METRIC(HISTOGRAM, "workqueue_queue_duration_seconds", "How long keys wait.");
static struct metric worked =
    METRIC(HISTOGRAM, "workqueue_work_duration_seconds", "How long reconciles take.");

struct work {
    struct workqueue *queue;
    char *key;
    bool wanted; /* In a list, or due there once it stops running. */
    bool running;
    enum urgency urgency;
    enum urgency runs_as;
    int64_t failures;
    struct timer *delay;
    int64_t due_ms;
    double wanted_at;
    double started_at;
    struct fair_item place;
};

struct workqueue {
    uv_loop_t *loop;
    struct workqueue_options options;
    struct map works;
    struct fair_queue lists[URGENCY_COUNT];
    size_t running;
    size_t running_periodic;
    bool paused;
    struct token_bucket retries;
    struct deferred *starter;
    struct timer *spare_pause;
};

static void work_free(void *value)
{
    struct work *work = value;

    timer_free(work->delay);
    free(work->key);
    free(work);
}

static void wake(void *userdata)
{
    struct workqueue *queue = userdata;

    deferred_schedule(queue->starter);
}

static struct fair_queue *list_of(struct work *work)
{
    return &work->queue->lists[work->urgency];
}

static void enqueue(struct work *work)
{
    fair_queue_add(list_of(work), &work->place, work->key, work);
}

/* Periodic work has a few places of its own, so it neither delays other work nor starves. */
static struct work *next_work(struct workqueue *queue)
{
    bool has_room = queue->running < queue->options.max_running;
    struct work *changed = fair_queue_first(&queue->lists[CHANGED]);
    struct work *periodic = fair_queue_first(&queue->lists[PERIODIC]);
    struct work *spare = fair_queue_first(&queue->lists[SPARE]);

    if (queue->paused || !has_room)
        return NULL;
    if (spare && !timer_running(queue->spare_pause))
        return spare;
    if (changed && queue->running + 1 < queue->options.max_running)
        return changed;
    if (queue->running_periodic < MAX_RUNNING_PERIODIC && periodic)
        return periodic;
    return changed;
}

static void pause_spare_work(struct workqueue *queue)
{
    bool is_busy =
        queue->running > MAX_RUNNING_PERIODIC || fair_queue_first(&queue->lists[CHANGED]);

    timer_start(queue->spare_pause, is_busy ? SPARE_PAUSE_WHEN_BUSY_MS : SPARE_PAUSE_MS);
}

static void start_some(void *userdata)
{
    struct workqueue *queue = userdata;
    double began = clock_stopwatch();

    do {
        struct work *work = next_work(queue);

        if (!work)
            return;
        fair_queue_remove(list_of(work), &work->place);
        if (work->urgency == SPARE)
            pause_spare_work(queue);
        work->runs_as = work->urgency;
        queue->running_periodic += work->runs_as == PERIODIC;
        work->wanted = false;
        work->running = true;
        work->started_at = clock_stopwatch();
        metric_add(&depth, QUEUE_LABELS(queue), -1);
        metric_observe(&waited, QUEUE_LABELS(queue), work->started_at - work->wanted_at);
        queue->running++;
        queue->options.run(work, queue->options.userdata);
    } while (clock_stopwatch() - began < SECONDS_PER_TURN);
    wake(queue);
}

static struct work *find_or_create(struct workqueue *queue, const char *key)
{
    struct work *work = map_get(&queue->works, key);

    if (!work) {
        work = NEW(struct work);
        work->queue = queue;
        work->key = xstrdup(key);
        map_put(&queue->works, key, work);
    }
    return work;
}

static void promote(struct work *work, enum urgency urgency)
{
    if (work->running) {
        work->urgency = urgency;
        return;
    }
    fair_queue_remove(list_of(work), &work->place);
    work->urgency = urgency;
    enqueue(work);
    wake(work->queue);
}

static void want(struct work *work, enum urgency urgency)
{
    struct workqueue *queue = work->queue;

    if (work->wanted && urgency < work->urgency)
        promote(work, urgency);
    if (work->wanted)
        return;
    work->urgency = urgency;
    work->wanted = true;
    work->wanted_at = clock_stopwatch();
    metric_add(&depth, QUEUE_LABELS(queue), 1);
    metric_add(&adds, QUEUE_LABELS(queue), 1);
    if (!work->running) {
        enqueue(work);
        wake(queue);
    }
}

static void on_delay_over(void *userdata)
{
    struct work *work = userdata;

    timer_free(STEAL(work->delay));
    want(work, PERIODIC);
}

static void want_after(struct work *work, int64_t delay_ms)
{
    int64_t due_ms = clock_monotonic_ms() + delay_ms;

    if (delay_ms <= 0) {
        want(work, CHANGED);
        return;
    }
    if (work->delay && work->due_ms <= due_ms)
        return;
    if (!work->delay)
        work->delay = timer_new(work->queue->loop, on_delay_over, work);
    work->due_ms = due_ms;
    timer_start(work->delay, delay_ms);
}

static void end_run(struct work *work)
{
    struct workqueue *queue = work->queue;

    work->running = false;
    queue->running--;
    queue->running_periodic -= work->runs_as == PERIODIC;
    metric_observe(&worked, QUEUE_LABELS(queue), work_seconds(work));
    if (work->wanted)
        enqueue(work);
    else if (!work->delay)
        work_free(map_remove(&queue->works, work->key));
    wake(queue);
}

void work_done(struct work *work, int64_t again_after_ms)
{
    work->failures = 0;
    if (again_after_ms >= 0)
        want_after(work, again_after_ms);
    end_run(work);
}

void work_continue(struct work *work)
{
    work_done(work, 0);
    fair_queue_move_to_front(&work->place);
}

void work_put_off(struct work *work)
{
    want(work, SPARE);
    work_done(work, WORK_NOT_AGAIN);
}

bool work_was_put_off(const struct work *work)
{
    return work->runs_as == SPARE;
}

void work_retry(struct work *work)
{
    int64_t longest_ms = work->queue->options.longest_backoff_ms;

    work_retry_after(work, backoff_delay(FIRST_BACKOFF_MS, longest_ms, ++work->failures));
}

void work_retry_after(struct work *work, int64_t own_ms)
{
    int64_t now_ms = clock_monotonic_ms();

    /* A key that already has a retry scheduled takes no second token from the shared bucket. */
    int64_t shared_ms = work->delay ? token_bucket_wait_ms(&work->queue->retries, now_ms)
                                    : token_bucket_take(&work->queue->retries, now_ms);
    metric_add(&retries, QUEUE_LABELS(work->queue), 1);
    want_after(work, MAX(own_ms, shared_ms));
    end_run(work);
}

const char *work_key(const struct work *work)
{
    return work->key;
}

double work_seconds(const struct work *work)
{
    return clock_stopwatch() - work->started_at;
}

void workqueue_add(struct workqueue *queue, const char *key)
{
    want(find_or_create(queue, key), CHANGED);
}

void workqueue_add_periodic(struct workqueue *queue, const char *key)
{
    want(find_or_create(queue, key), PERIODIC);
}

void workqueue_add_after(struct workqueue *queue, const char *key, int64_t delay_ms)
{
    want_after(find_or_create(queue, key), delay_ms);
}

void workqueue_set_paused(struct workqueue *queue, bool paused)
{
    queue->paused = paused;
    wake(queue);
}

size_t workqueue_running(const struct workqueue *queue)
{
    return queue->running;
}

struct workqueue *workqueue_new(uv_loop_t *loop, const struct workqueue_options *options)
{
    struct workqueue *queue = NEW(struct workqueue);

    queue->loop = loop;
    queue->options = *options;
    queue->paused = true;
    queue->retries = (struct token_bucket){.per_second = 10, .burst = 100};
    queue->starter = deferred_new(loop, start_some, queue);
    queue->spare_pause = timer_new(loop, wake, queue);
    for (enum urgency each = 0; each < URGENCY_COUNT; each++)
        fair_queue_init(&queue->lists[each]);
    metric_add(&depth, QUEUE_LABELS(queue), 0);
    metric_add(&adds, QUEUE_LABELS(queue), 0);
    metric_add(&retries, QUEUE_LABELS(queue), 0);
    return queue;
}

void workqueue_free(struct workqueue *queue)
{
    if (!queue)
        return;
    map_clear(&queue->works, work_free);
    for (enum urgency each = 0; each < URGENCY_COUNT; each++)
        fair_queue_cleanup(&queue->lists[each]);
    timer_free(queue->spare_pause);
    deferred_free(queue->starter);
    free(queue);
}
