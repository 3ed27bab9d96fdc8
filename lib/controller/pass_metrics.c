#include "controller/pass_metrics.h"

#include "kube/metrics.h"

static const char *const result_names[] = {"success", "error", "requeue", "requeue_after"};

static struct metric passes =
    METRIC(COUNTER, "controller_runtime_reconcile_total", "Passes, by result.");
static struct metric errors =
    METRIC(COUNTER, "controller_runtime_reconcile_errors_total", "Passes that failed.");
static struct metric duration =
    METRIC(HISTOGRAM, "controller_runtime_reconcile_time_seconds", "How long passes take.");
static struct metric active =
    METRIC(GAUGE, "controller_runtime_active_workers", "Passes under way.");
static struct metric limit =
    METRIC(GAUGE, "controller_runtime_max_concurrent_reconciles", "The most passes at once.");

void pass_metrics_init(const struct kind *kind, int most_at_once)
{
    for (size_t i = 0; i < ARRAY_LEN(result_names); i++)
        metric_add(&passes, LABELS("controller", kind->name, "result", result_names[i]), 0);
    metric_add(&errors, LABELS("controller", kind->name), 0);
    metric_add(&active, LABELS("controller", kind->name), 0);
    metric_set(&limit, LABELS("controller", kind->name), most_at_once);
}

void pass_metrics_begin(const struct kind *kind)
{
    metric_add(&active, LABELS("controller", kind->name), 1);
}

void pass_metrics_end(const struct kind *kind, enum pass_result result, double seconds)
{
    metric_add(&active, LABELS("controller", kind->name), -1);
    metric_add(&passes, LABELS("controller", kind->name, "result", result_names[result]), 1);
    metric_add(&errors, LABELS("controller", kind->name), result == PASS_ERROR);
    metric_observe(&duration, LABELS("controller", kind->name), seconds);
}
