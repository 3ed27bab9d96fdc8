#include "kube/reconcile_queue.h"

#include "base/clock.h"
#include "base/deferred.h"
#include "base/text.h"
#include "base/timer.h"
#include "kube/reconcile_metrics.h"

/* For what a reconciler refuses itself, which costs no request. Writes go by the ledger. */
#define LONGEST_BACKOFF_MS (30 * SECOND_MS)
#define RESYNC_MS (600 * MINUTE_MS)
#define LEDGER_SWEEP_MS (5 * MINUTE_MS)

enum {
    MAX_CONCURRENT_RECONCILES = 32,
    RESYNC_KEYS_PER_TURN = 256,
};

struct kube_reconcile_queue {
    struct kube_reconcile_host host;
    struct workqueue *keys;
    struct timer *resync;
    struct deferred *resync_more;
    size_t resync_cursor;
    struct timer *ledger_sweep;
    const char *changed_key; /* Of the change that is being mapped, if that is of the FOR kind. */
    enum write_news news;    /* What the change that is being mapped means to its keys' writes. */
    bool active;
};

static void add_key(const char *key, int64_t delay_ms, void *userdata)
{
    struct kube_reconcile_queue *queue = userdata;

    if (text_equal(key, queue->host.muted_key))
        return;

    /* A change of the key's own object may be the echo of its last write. */
    if (!text_equal(key, queue->changed_key))
        write_ledger_notify(&queue->host.ledger, key, queue->news);
    workqueue_add_after(queue->keys, key, delay_ms);
}

static void retry_refused_writes(struct kube_reconcile_queue *queue, const char *namespace)
{
    CLEANUP(heap) char *prefix = kube_key(namespace, "");

    MAP_FOREACH(entry, &queue->host.ledger.keys) {
        if (!text_starts_with(entry->key, prefix))
            continue;

        /* The ledger may free its copy of the key. */
        CLEANUP(heap) char *key = xstrdup(entry->key);
        write_ledger_notify(&queue->host.ledger, key, WRITE_NEWS_REMEDY);
        workqueue_add(queue->keys, key);
    }
}

static bool is_request(const struct kube_kind *kind, const struct kube_change *change)
{
    return kube_object_added_or_deleted(change) || (kind->is_request && kind->is_request(change));
}

static void on_change(const struct kube_kind *kind, const struct kube_change *change,
                      void *userdata)
{
    struct kube_reconcile_queue *queue = userdata;
    const struct kube_keys keys = {.add = add_key, .userdata = queue};

    /* A standby queues nothing, or it would keep the key of every object that ever existed. */
    if (!queue->active)
        return;

    if (kind == queue->host.kind && is_request(kind, change))
        write_ledger_notify(&queue->host.ledger, change->latest->key, WRITE_NEWS_REQUEST);
    if (kind->is_remedy && kind->is_remedy(change))
        retry_refused_writes(queue, change->latest->namespace);

    queue->changed_key = kind == queue->host.kind ? change->latest->key : NULL;
    queue->news = kind->is_remedy ? WRITE_NEWS_HINT : WRITE_NEWS_INPUT;
    kube_watch_table_map(queue->host.reconciler->watches, kind, change, keys, queue->host.userdata);
}

/* The timer runs only while the ledger may have entries, so it costs nothing at rest. */
static void sweep_ledger(void *userdata)
{
    struct kube_reconcile_queue *queue = userdata;

    write_ledger_expire(&queue->host.ledger, clock_monotonic_ms());
    if (queue->host.ledger.keys.len > 0)
        timer_start(queue->ledger_sweep, LEDGER_SWEEP_MS);
    else
        write_ledger_cleanup(&queue->host.ledger);
}

static void run_key(struct work *work, void *userdata)
{
    struct kube_reconcile_queue *queue = userdata;

    if (!timer_running(queue->ledger_sweep))
        timer_start(queue->ledger_sweep, LEDGER_SWEEP_MS);
    kube_reconcile_begin(work, &queue->host);
}

static void add_periodic_key(const char *key, int64_t delay_ms, void *userdata)
{
    struct kube_reconcile_queue *queue = userdata;

    (void)delay_ms;
    workqueue_add_periodic(queue->keys, key);
}

static void resync_watch(struct kube_reconcile_queue *queue, const struct kube_watch *watch)
{
    const struct kube_keys keys = {.add = add_periodic_key, .userdata = queue};

    MAP_FOREACH(entry, kube_cache_all(kube_caches_find(queue->host.caches, watch->kind))) {
        const struct kube_change change = {NULL, entry->value, KUBE_CHANGE_LISTED, entry->value};

        if (!watch->filter || watch->filter(&change))
            watch->map(&change, &keys, queue->host.userdata);
    }
}

static void resync_key(const char *key, void *userdata)
{
    add_periodic_key(key, 0, userdata);
}

/* Many reconcilers share a kind. Queuing all its keys at once would stall the loop, and would take
 * more memory than the records do. */
static void resync_some(void *userdata)
{
    struct kube_reconcile_queue *queue = userdata;
    const struct kube_cache *cache = kube_caches_find(queue->host.caches, queue->host.kind);

    if (queue->active && map_scan(kube_cache_all(cache), &queue->resync_cursor,
                                  RESYNC_KEYS_PER_TURN, resync_key, queue))
        deferred_schedule(queue->resync_more);
}

static void resync(void *userdata)
{
    struct kube_reconcile_queue *queue = userdata;

    queue->resync_cursor = 0;
    resync_some(queue);
    for (const struct kube_watch *watch = queue->host.reconciler->watches; watch->kind; watch++) {
        if (watch->is_resynced)
            resync_watch(queue, watch);
    }
    timer_start(queue->resync, RESYNC_MS);
}

struct kube_reconcile_queue *kube_reconcile_queue_new(const struct kube_reconcile_host *host)
{
    struct kube_reconcile_queue *queue = NEW(struct kube_reconcile_queue);
    uv_loop_t *loop = kube_client_loop(host->client);
    const struct workqueue_options options = {
        .name = host->reconciler->name,
        .max_running = MAX_CONCURRENT_RECONCILES,
        .longest_backoff_ms = LONGEST_BACKOFF_MS,
        .run = run_key,
        .userdata = queue,
    };

    queue->host = *host;
    queue->keys = workqueue_new(loop, &options);
    queue->resync = timer_new(loop, resync, queue);
    queue->resync_more = deferred_new(loop, resync_some, queue);
    queue->ledger_sweep = timer_new(loop, sweep_ledger, queue);
    kube_write_metrics_init(options.name);
    reconcile_metrics_init(options.name, MAX_CONCURRENT_RECONCILES);

    for (const struct kube_watch *watch = host->reconciler->watches; watch->kind; watch++)
        kube_caches_add(host->caches, watch->kind);
    if (host->kind->has_crd)
        kube_crds_follow(host->crds, host->kind);
    kube_caches_listen(host->caches, on_change, queue);
    return queue;
}

void kube_reconcile_queue_free(struct kube_reconcile_queue *queue)
{
    workqueue_free(queue->keys);
    timer_free(queue->resync);
    deferred_free(queue->resync_more);
    timer_free(queue->ledger_sweep);
    write_ledger_cleanup(&queue->host.ledger);
    free(queue);
}

void kube_reconcile_queue_set_active(struct kube_reconcile_queue *queue, bool active)
{
    /* A reconciler whose kind is never listed has nothing to do. */
    queue->active = active && kube_caches_resource(queue->host.caches, queue->host.kind);
    if (queue->active && queue->host.kind->has_crd)
        event_recovery_check(queue->host.event_recovery, queue->host.kind);
    if (queue->active)
        resync(queue);
    else
        timer_stop(queue->resync);
    workqueue_set_paused(queue->keys, !queue->active);
}

void kube_reconcile_queue_revisit(struct kube_reconcile_queue *queue, const struct kube_kind *kind)
{
    const struct kube_watch *watch = queue->host.reconciler->watches;

    while (watch->kind && watch->kind != kind)
        watch++;
    if (!watch->kind || !queue->active)
        return;

    /* A new CRD may be the remedy for any fault. */
    if (kind->has_crd)
        write_ledger_cleanup(&queue->host.ledger);
    resync(queue);
}

bool kube_reconcile_queue_idle(const struct kube_reconcile_queue *queue)
{
    return workqueue_running(queue->keys) == 0;
}
