#include "kube/manager.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/timer.h"
#include "kube/batching.h"
#include "kube/leader.h"
#include "kube/metrics.h"
#include "kube/reconcile_queue.h"

#define SYNC_TIMEOUT_MS (2 * MINUTE_MS)

/* By this time the API server has given up on a webhook. */
#define LAST_REQUEST_TIMEOUT_MS (10 * SECOND_MS)

/* Every write is safe beside a new leader's, so a slow write is not worth a slow hand-over. */
enum {
    DRAIN_TIMEOUT_MS = 500,
    DRAIN_POLL_MS = 5
};

static const int stop_signals[] = {SIGTERM, SIGINT};

static struct metric leading =
    METRIC(GAUGE, "leader_election_master_status", "1 while this replica leads.");

struct kube_manager {
    struct kube_manager_options options;
    struct kube_manager_hooks hooks;
    uv_loop_t loop;
    struct kube_client *client;
    struct kube_batching *batching;
    struct kube_caches *caches;
    struct kube_crds *crds;
    struct kube_events *events;
    struct event_recovery *event_recovery;
    struct kube_reconcile_queue **queues;
    size_t queue_count;
    struct write_memo write_memo;
    struct kube_leader *leader;
    bool active;

    uv_signal_t signals[ARRAY_LEN(stop_signals)];
    struct timer *sync_timeout;
    struct timer *drain_poll;
    struct timer *serving_poll;
    int64_t signalled_ms; /* 0 until SIGTERM. */
    const char *failure;
};

void kube_manager_set_active(struct kube_manager *manager, bool active)
{
    manager->active = active;
    for (size_t i = 0; i < manager->queue_count; i++)
        kube_reconcile_queue_set_active(manager->queues[i], active);
    if (manager->hooks.on_active)
        manager->hooks.on_active(active, manager->hooks.userdata);
    metric_set(&leading, LABELS("name", manager->options.name), active);
}

static void revisit(const struct kube_kind *kind, void *userdata)
{
    struct kube_manager *manager = userdata;

    for (size_t i = 0; i < manager->queue_count; i++)
        kube_reconcile_queue_revisit(manager->queues[i], kind);
}

/* Starting: sync the caches, then win the election */

static void give_up(struct kube_manager *manager, const char *failure)
{
    manager->failure = failure;
    kube_manager_set_active(manager, false);
    uv_stop(&manager->loop);
}

static void on_sync_timeout(void *userdata)
{
    give_up(userdata, "the caches did not sync in 2 minutes; are the CRDs installed?");
}

static void on_lost(void *userdata)
{
    give_up(userdata, "lost the Lease");
}

static void on_elected(void *userdata)
{
    struct kube_manager *manager = userdata;

    kube_manager_set_active(manager, manager->signalled_ms == 0);
}

static void on_synced(void *userdata)
{
    struct kube_manager *manager = userdata;
    const struct kube_manager_options *options = &manager->options;
    const struct kube_leader_options election = {
        .namespace = options->leader_namespace,
        .name = options->name,
        .lease_duration_ms = options->lease_duration_ms,
        .renew_deadline_ms = options->renew_deadline_ms,
        .retry_period_ms = options->retry_period_ms,
        .termination_log = options->termination_log,
        .replica_selector = options->replica_selector,
        .on_elected = on_elected,
        .on_lost = on_lost,
        .userdata = manager,
    };

    LOG(INFO, "the caches have synced");
    timer_stop(manager->sync_timeout);
    if (manager->signalled_ms)
        return;
    if (options->leader_elect)
        manager->leader = kube_leader_start(manager->client, &election);
    else
        on_elected(manager);
}

static bool may_write(void *userdata)
{
    const struct kube_manager *manager = userdata;

    if (!manager->options.leader_elect)
        return true;
    return manager->leader && kube_leader_holds(manager->leader);
}

/* Stopping: let writes finish, release the Lease, then let the servers finish */

/* Requests keep coming until every node has heard that this pod is going. */
static void stop_once_served(void *userdata)
{
    struct kube_manager *manager = userdata;
    const struct kube_manager_hooks *hooks = &manager->hooks;
    bool is_serving = hooks->is_serving && hooks->is_serving(hooks->userdata);
    int64_t overdue_ms =
        clock_monotonic_ms() - manager->signalled_ms - manager->options.shutdown_delay_ms;

    if (overdue_ms < 0 || (is_serving && overdue_ms < LAST_REQUEST_TIMEOUT_MS))
        timer_start(manager->serving_poll, MAX(-overdue_ms, DRAIN_POLL_MS));
    else
        uv_stop(&manager->loop);
}

static bool is_idle(const struct kube_manager *manager)
{
    for (size_t i = 0; i < manager->queue_count; i++) {
        if (!kube_reconcile_queue_idle(manager->queues[i]))
            return false;
    }
    return kube_events_idle(manager->events);
}

static void release_once_drained(void *userdata)
{
    struct kube_manager *manager = userdata;

    if (!is_idle(manager) && clock_monotonic_ms() < manager->signalled_ms + DRAIN_TIMEOUT_MS)
        timer_start(manager->drain_poll, DRAIN_POLL_MS);
    else if (manager->leader)
        kube_leader_release(manager->leader, stop_once_served);
    else
        stop_once_served(manager);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct kube_manager *manager = handle->data;

    (void)number;
    if (manager->signalled_ms)
        return;
    LOG(INFO, "shutting down");
    manager->signalled_ms = clock_monotonic_ms();
    if (manager->hooks.on_shutdown)
        manager->hooks.on_shutdown(manager->hooks.userdata);
    kube_manager_set_active(manager, false);
    release_once_drained(manager);
}

int kube_manager_run(struct kube_manager *manager, const struct kube_manager_hooks *hooks,
                     struct error *err)
{
    if (hooks)
        manager->hooks = *hooks;
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < ARRAY_LEN(stop_signals); i++)
        uv_signal_start(&manager->signals[i], on_signal, stop_signals[i]);

    timer_start(manager->sync_timeout, SYNC_TIMEOUT_MS);
    kube_caches_start(manager->caches, manager->client,
                      (struct kube_caches_hooks){on_synced, revisit, manager});
    uv_run(&manager->loop, UV_RUN_DEFAULT);

    manager->hooks = (struct kube_manager_hooks){0};
    return manager->failure ? error_set(err, -ETIMEDOUT, "%s", manager->failure) : 0;
}

/* Making and freeing */

int kube_manager_new(const struct kube_config *config, const struct kube_manager_options *options,
                     struct kube_manager **ret, struct error *err)
{
    struct kube_manager *manager = NEW(struct kube_manager);
    const struct kube_client_options client = {
        .user_agent = options->user_agent,
        .qps = (double)options->qps_milli / 1000,
        .burst = (double)options->burst,
        .may_write = may_write,
        .userdata = manager,
    };

    if (uv_loop_init(&manager->loop) < 0) {
        free(manager);
        return error_set(err, -EIO, "cannot create the event loop");
    }

    manager->options = *options;
    manager->caches = kube_caches_new();
    manager->crds = kube_crds_new(manager->caches, revisit, manager);
    manager->sync_timeout = timer_new(&manager->loop, on_sync_timeout, manager);
    manager->drain_poll = timer_new(&manager->loop, release_once_drained, manager);
    manager->serving_poll = timer_new(&manager->loop, stop_once_served, manager);
    for (size_t i = 0; i < ARRAY_LEN(stop_signals); i++) {
        uv_signal_init(&manager->loop, &manager->signals[i]);
        manager->signals[i].data = manager;
    }

    if (kube_client_new(&manager->loop, config, &client, &manager->client, err) < 0) {
        kube_manager_free(manager);
        return error_code(err);
    }
    manager->batching = kube_batching_start(manager->client);
    manager->events = kube_events_new(manager->client, options->name);
    manager->event_recovery =
        event_recovery_new(manager->client, manager->caches, manager->events, options->name);
    metric_set(&leading, LABELS("name", options->name), 0);
    *ret = manager;
    return 0;
}

void kube_manager_free(struct kube_manager *manager)
{
    if (!manager)
        return;

    kube_manager_set_active(manager, false);
    kube_leader_free(STEAL(manager->leader));
    event_recovery_stop(manager->event_recovery);
    kube_events_free(manager->events);
    kube_caches_stop(manager->caches);
    kube_batching_free(manager->batching);

    /* Freeing the client fails its calls, which ends the reconciles that are still running. */
    kube_client_free(manager->client);
    for (size_t i = 0; i < manager->queue_count; i++)
        kube_reconcile_queue_free(manager->queues[i]);
    free(manager->queues);
    kube_caches_free(manager->caches);
    kube_crds_free(manager->crds);
    event_recovery_free(manager->event_recovery);

    timer_free(manager->sync_timeout);
    timer_free(manager->drain_poll);
    timer_free(manager->serving_poll);
    for (size_t i = 0; i < ARRAY_LEN(stop_signals); i++)
        uv_close((uv_handle_t *)&manager->signals[i], NULL);
    uv_run(&manager->loop, UV_RUN_DEFAULT);
    uv_loop_close(&manager->loop);
    free(manager);
}

void kube_manager_add(struct kube_manager *manager, const struct kube_reconciler *reconciler,
                      void *userdata)
{
    const struct kube_reconcile_host host = {
        .reconciler = reconciler,
        .kind = kube_watch_table_for(reconciler->watches),
        .userdata = userdata,
        .client = manager->client,
        .caches = manager->caches,
        .crds = manager->crds,
        .events = manager->events,
        .event_recovery = manager->event_recovery,
        .ledger.memo = &manager->write_memo,
        .fault_reasons = manager->options.fault_reasons,
    };
    size_t size = (manager->queue_count + 1) * sizeof(struct kube_reconcile_queue *);

    manager->queues = xrealloc(manager->queues, size);
    manager->queues[manager->queue_count++] = kube_reconcile_queue_new(&host);
}

bool kube_manager_active(const struct kube_manager *manager)
{
    return manager->active;
}

struct kube_client *kube_manager_client(const struct kube_manager *manager)
{
    return manager->client;
}

struct kube_caches *kube_manager_caches(const struct kube_manager *manager)
{
    return manager->caches;
}
