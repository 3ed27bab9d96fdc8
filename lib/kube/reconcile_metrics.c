#include "kube/reconcile_metrics.h"

#include "base/memory.h"
#include "kube/metrics.h"

static const char *const result_names[] = {"success", "error", "requeue", "requeue_after"};

static struct metric reconciles =
    METRIC(COUNTER, "controller_runtime_reconcile_total", "Reconciles, by result.");
static struct metric errors =
    METRIC(COUNTER, "controller_runtime_reconcile_errors_total", "Reconciles that failed.");
static struct metric duration =
    METRIC(HISTOGRAM, "controller_runtime_reconcile_time_seconds", "How long reconciles take.");
static struct metric active =
    METRIC(GAUGE, "controller_runtime_active_workers", "Reconciles under way.");
static struct metric limit =
    METRIC(GAUGE, "controller_runtime_max_concurrent_reconciles", "The most reconciles at once.");

void reconcile_metrics_init(const char *reconciler, int most_at_once)
{
    for (size_t i = 0; i < ARRAY_LEN(result_names); i++)
        metric_add(&reconciles, LABELS("controller", reconciler, "result", result_names[i]), 0);
    metric_add(&errors, LABELS("controller", reconciler), 0);
    metric_add(&active, LABELS("controller", reconciler), 0);
    metric_set(&limit, LABELS("controller", reconciler), most_at_once);
}

void reconcile_metrics_begin(const char *reconciler)
{
    metric_add(&active, LABELS("controller", reconciler), 1);
}

void reconcile_metrics_end(const char *reconciler, enum reconcile_result result, double seconds)
{
    metric_add(&active, LABELS("controller", reconciler), -1);
    metric_add(&reconciles, LABELS("controller", reconciler, "result", result_names[result]), 1);
    metric_add(&errors, LABELS("controller", reconciler), result == RECONCILE_ERROR);
    metric_observe(&duration, LABELS("controller", reconciler), seconds);
}
