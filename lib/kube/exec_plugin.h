/* Runs a kubeconfig's credential plugin without blocking the loop. */
#pragma once

#include <uv.h>

#include "kube/config.h"

struct exec_plugin;

struct exec_credential {
    const char *token;
    const char *certificate;
    const char *key;
    int64_t expires_at; /* Seconds since the epoch; 0 for never. */
};

/* Exactly one of `credential` and `failure` is set, borrowed for the call.
 * The run is gone afterwards. */
typedef void (*exec_plugin_cb)(const struct exec_credential *credential, const char *failure,
                               void *userdata);

/* `ca` is the PEM to pass to a plugin that asks about the cluster, or NULL. `*ret` owns itself.
 * After a failure the callback does not run. */
int exec_plugin_start(uv_loop_t *loop, const struct kube_config *config, const char *ca,
                      exec_plugin_cb done, void *userdata, struct exec_plugin **ret,
                      struct error *err);

/* Kills the plugin; no callback follows. `run` may be NULL. */
void exec_plugin_cancel(struct exec_plugin *run);
