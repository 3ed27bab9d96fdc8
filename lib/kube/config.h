/* Where the API server is and how to prove who we are: from a kubeconfig or from inside a pod. */
#pragma once

#include "base/arena.h"
#include "base/json.h"

/* PEM or a token, given in place or as a file that may change. */
struct kube_secret {
    const char *data;
    const char *path;
};

struct kube_config {
    struct arena arena; /* Owns every string below. */
    const char *server; /* May have a path prefix; has no closing slash. */
    const char *connect_to;
    const char *proxy_url;
    bool insecure;
    struct kube_secret ca;
    struct kube_secret certificate;
    struct kube_secret key;
    struct kube_secret token;
    const char *exec;         /* The user's `exec` section as JSON, or NULL. */
    const char *exec_cluster; /* JSON: the cluster as an exec plugin is told of it, less the CA. */
};

static inline void kube_config_cleanup(struct kube_config *config)
{
    arena_cleanup(&config->arena);
}
