/* What the controller knows of the cluster: a cache of each shared kind, and a few facts that it
 * derives from them. It does no I/O. A record is borrowed until the loop's next turn. */
#pragma once

#include "cluster/kinds.h"
#include "kube/caches.h"
#include "resolve/settings.h"

struct cluster {
    struct pod_settings settings;

    const struct kube_caches *caches; /* Borrowed. */

    /* Borrowed from the set of caches. */
    struct kube_cache *vms;
    struct kube_cache *pods;
    struct kube_cache *claims;
    struct kube_cache *turns;
    struct kube_cache *guest_reports;
    struct kube_cache *agent_reports;
    struct kube_cache *migrations;
    struct kube_cache *classes;
    struct kube_cache *nodes;
    struct kube_cache *limit_ranges;
    struct kube_cache *quotas;
    struct kube_cache *webhooks;
    struct kube_cache *policies;
    struct kube_cache *bindings;
    struct kube_cache *related[RELATED_KIND_COUNT];

    /* These are empty until there is a DRA class; see dra.h. */
    struct kube_cache *device_classes;
    struct kube_cache *resource_slices;
    struct kube_cache *resource_claims;
    struct kube_cache *claim_templates;
    struct dra_watch *dra_watch; /* Owned. */

    struct gpu_catalog catalog;    /* Borrows from `classes`. Empty if GPUs are turned off. */
    struct map deleted_pods;       /* A VM's key -> the last state of its recorded pod; owned. */
    struct map pods_being_created; /* A pod's key -> what it will take from a quota; owned. */

    struct demand_sums *demand_sums; /* Owned; see demand.h. */
};

/* Adds the shared kinds to `caches`. Call it before adding any other listener, so that the derived
 * facts are current when that listener runs. Copies `settings`. The caller owns the result. */
struct cluster *cluster_new(struct kube_caches *caches, const struct pod_settings *settings);

/* Consumes `cluster`, which may be NULL, once the caches can no longer change. */
void cluster_free(struct cluster *cluster);
