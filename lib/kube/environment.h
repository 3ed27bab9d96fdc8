/* Finds the configuration of this process, in a kubeconfig or in its pod. */
#pragma once

#include "kube/config.h"

/* What the process was started with. All may be NULL. */
struct kube_environment {
    const char *explicit_path; /* --kubeconfig */
    const char *kubeconfig;    /* $KUBECONFIG */
    const char *home;
    const char *service_host;
    const char *service_port;
};

struct kube_environment kube_environment_read(const char *explicit_path);

/* Takes the first that applies: the explicit file, $KUBECONFIG, the pod's service account,
 * ~/.kube/config. `config` starts zeroed, and the caller cleans it up even after a failure. */
int kube_config_load(const struct kube_environment *environment, struct kube_config *config,
                     struct error *err);
