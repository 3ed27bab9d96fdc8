/* Counts reconciles under controller-runtime's names, so that dashboards made for it work. */
#pragma once

enum reconcile_result {
    RECONCILE_SUCCESS,
    RECONCILE_ERROR,
    RECONCILE_REQUEUE,
    RECONCILE_REQUEUE_AFTER
};

void reconcile_metrics_init(const char *reconciler, int most_at_once);
void reconcile_metrics_begin(const char *reconciler);
void reconcile_metrics_end(const char *reconciler, enum reconcile_result result, double seconds);
