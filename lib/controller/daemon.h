/* The controller process from start to exit: the manager, the controller and the servers. */
#pragma once

#include "base/error.h"
#include "controller/serving.h"

/* Strings are borrowed. */
struct daemon_options {
    const char *kubeconfig;
    struct kube_manager_options manager; /* Its name and its user agent are filled in. */
    struct serving_options serving;
    struct pod_settings pods;
};

/* Returns 0 after SIGTERM or SIGINT. Fails if it cannot start, or loses the Lease. */
int daemon_run(const struct daemon_options *options, struct error *err);
