/* Counts passes under controller-runtime's names, so that dashboards made for it work. */
#pragma once

#include "controller/state.h"

enum pass_result {
    PASS_SUCCESS,
    PASS_ERROR,
    PASS_REQUEUE,
    PASS_REQUEUE_AFTER
};

void pass_metrics_init(const struct kind *kind, int most_at_once);
void pass_metrics_begin(const struct kind *kind);
void pass_metrics_end(const struct kind *kind, enum pass_result result, double seconds);
