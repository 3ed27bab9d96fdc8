#include "controller/daemon.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/timer.h"
#include "controller/controller.h"
#include "kube/leader.h"
#include "kube/metrics.h"

#define SYNC_LIMIT_MS (2 * MINUTE_MS)

/* Every write is safe beside a new leader's, so a slow one is not worth a slow hand-over. */
enum {
    DRAIN_LIMIT_MS = 500,
    DRAIN_POLL_MS = 5
};

#define LEASE_NAME "davit-controller"

/* The API server gives up on a webhook by then. */
#define LAST_REQUEST_LIMIT_MS (10 * SECOND_MS)

static struct metric leading =
    METRIC(GAUGE, "leader_election_master_status", "1 while this replica leads.");

struct daemon {
    const struct daemon_options *options;
    uv_loop_t loop;
    uv_signal_t signals[2];
    struct kube_config config;
    struct kube_client *client;
    struct controller *controller;
    struct kube_leader *leader;
    struct serving *serving;
    struct timer *sync_limit;
    struct timer *drain;
    struct timer *farewell;
    int64_t signalled_ms; /* 0 until SIGTERM. */
    const char *failure;
};

static void quit(void *userdata)
{
    struct daemon *daemon = userdata;

    uv_stop(&daemon->loop);
}

static void on_sync_limit(void *userdata)
{
    struct daemon *daemon = userdata;

    daemon->failure = "the caches did not sync in 2 minutes; are the CRDs installed?";
    quit(daemon);
}

static void set_active(struct daemon *daemon, bool active)
{
    controller_set_active(daemon->controller, active);
    serving_set_active(daemon->serving, active);
    metric_set(&leading, LABELS("name", LEASE_NAME), active);
}

static void on_lost(void *userdata)
{
    struct daemon *daemon = userdata;

    daemon->failure = "lost the Lease";
    set_active(daemon, false);
    quit(daemon);
}

static void on_elected(void *userdata)
{
    struct daemon *daemon = userdata;

    set_active(daemon, daemon->signalled_ms == 0);
}

static void on_synced(void *userdata)
{
    struct daemon *daemon = userdata;
    const struct daemon_options *options = daemon->options;
    const struct kube_leader_options election = {
        .namespace = options->leader_namespace,
        .name = LEASE_NAME,
        .lease_duration_ms = options->lease_duration_ms,
        .renew_deadline_ms = options->renew_deadline_ms,
        .retry_period_ms = options->retry_period_ms,
        .on_elected = on_elected,
        .on_lost = on_lost,
        .userdata = daemon,
    };

    LOG(INFO, "the caches have synced");
    timer_stop(daemon->sync_limit);
    if (daemon->signalled_ms)
        return;
    if (options->leader_elect)
        daemon->leader = kube_leader_start(daemon->client, &election);
    else
        on_elected(daemon);
}

/* Requests keep coming until every node has heard that this pod is going. */
static void check_served(void *userdata)
{
    struct daemon *daemon = userdata;
    int64_t overdue_ms =
        clock_monotonic_ms() - daemon->signalled_ms - daemon->options->shutdown_delay_ms;

    if (overdue_ms < 0 || (serving_busy(daemon->serving) && overdue_ms < LAST_REQUEST_LIMIT_MS))
        timer_start(daemon->farewell, MAX(-overdue_ms, DRAIN_POLL_MS));
    else
        quit(daemon);
}

static void check_drained(void *userdata)
{
    struct daemon *daemon = userdata;

    if (!controller_idle(daemon->controller) &&
        clock_monotonic_ms() < daemon->signalled_ms + DRAIN_LIMIT_MS)
        timer_start(daemon->drain, DRAIN_POLL_MS);
    else if (daemon->leader)
        kube_leader_release(daemon->leader, check_served);
    else
        check_served(daemon);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct daemon *daemon = handle->data;

    (void)number;
    if (daemon->signalled_ms)
        return;
    LOG(INFO, "shutting down");
    daemon->signalled_ms = clock_monotonic_ms();
    serving_wind_down(daemon->serving);
    set_active(daemon, false);
    check_drained(daemon);
}

static bool may_write(void *userdata)
{
    const struct daemon *daemon = userdata;

    return !daemon->options->leader_elect || (daemon->leader && kube_leader_holds(daemon->leader));
}

static int start(struct daemon *daemon, struct error *err)
{
    const struct daemon_options *options = daemon->options;
    const struct kube_environment environment = kube_environment_read(options->kubeconfig);
    const struct kube_client_options client = {
        .user_agent = "davit-controller/" DAVIT_VERSION,
        .qps = (double)options->qps_milli / 1000,
        .burst = (double)options->burst,
        .may_write = may_write,
        .userdata = daemon,
    };

    if (kube_config_load(&environment, &daemon->config, err) < 0 ||
        kube_client_new(&daemon->loop, &daemon->config, &client, &daemon->client, err) < 0)
        return error_code(err);

    LOG(INFO, "starting", {"version", DAVIT_VERSION}, {"server", daemon->config.server});
    daemon->controller = controller_new(daemon->client, &options->pods, on_synced, daemon);
    metric_set(&leading, LABELS("name", LEASE_NAME), 0);
    timer_start(daemon->sync_limit, SYNC_LIMIT_MS);
    return serving_start(daemon->client, daemon->controller, options->leader_namespace,
                         &options->serving, &daemon->serving, err);
}

static void tear_down(struct daemon *daemon)
{
    kube_leader_free(STEAL(daemon->leader));
    serving_free(daemon->serving);
    controller_stop(daemon->controller);
    kube_client_free(daemon->client);
    controller_free(daemon->controller);
    timer_free(daemon->farewell);
    timer_free(daemon->sync_limit);
    timer_free(daemon->drain);
    for (size_t i = 0; i < ARRAY_LEN(daemon->signals); i++)
        uv_close((uv_handle_t *)&daemon->signals[i], NULL);

    uv_run(&daemon->loop, UV_RUN_DEFAULT);
    uv_loop_close(&daemon->loop);
    kube_config_cleanup(&daemon->config);
}

int daemon_run(const struct daemon_options *options, struct error *err)
{
    static const int stop_signals[] = {SIGTERM, SIGINT};
    struct daemon daemon = {.options = options};

    signal(SIGPIPE, SIG_IGN);
    if (uv_loop_init(&daemon.loop) < 0)
        return error_set(err, -EIO, "cannot create the event loop");
    daemon.sync_limit = timer_new(&daemon.loop, on_sync_limit, &daemon);
    daemon.farewell = timer_new(&daemon.loop, check_served, &daemon);
    daemon.drain = timer_new(&daemon.loop, check_drained, &daemon);
    for (size_t i = 0; i < ARRAY_LEN(stop_signals); i++) {
        uv_signal_init(&daemon.loop, &daemon.signals[i]);
        daemon.signals[i].data = &daemon;
        uv_signal_start(&daemon.signals[i], on_signal, stop_signals[i]);
    }

    int r = start(&daemon, err);
    if (r == 0)
        uv_run(&daemon.loop, UV_RUN_DEFAULT);
    tear_down(&daemon);
    return daemon.failure ? error_set(err, -ETIMEDOUT, "%s", daemon.failure) : r;
}
