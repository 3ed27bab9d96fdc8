/* The controller process from start to exit: probes, election, reconciling, hand-over. */
#pragma once

#include "base/error.h"
#include "controller/serving.h"

/* Strings are borrowed. */
struct daemon_options {
    const char *kubeconfig;
    int64_t qps_milli;
    int64_t burst;
    bool leader_elect;
    const char *leader_namespace;
    int64_t lease_duration_ms;
    int64_t renew_deadline_ms;
    int64_t retry_period_ms;
    int64_t shutdown_delay_ms;
    struct serving_options serving;
    struct pod_settings pods;
};

/* Returns 0 after SIGTERM or SIGINT. Fails if it cannot start, or loses the Lease. */
int daemon_run(const struct daemon_options *options, struct error *err);
