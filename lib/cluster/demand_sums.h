/* Adds up what pods ask of a class, and keeps the two sums that grow with the cluster: that of the
 * pods with no node, and that of all nodes. A claim that joins a long queue then costs neither. */
#pragma once

#include "cluster/kinds.h"
#include "cluster/slots.h"

struct demand_sums;

/* Borrows both caches. The caller owns the result. */
struct demand_sums *demand_sums_new(const struct kube_cache *pods, const struct kube_cache *claims);

/* Consumes `sums`. */
void demand_sums_free(struct demand_sums *sums);

/* Call this for every change of a cache, before any sum is read again. */
void demand_sums_note(struct demand_sums *sums, const struct kube_kind *kind,
                      const struct kube_change *change);

/* How many GPUs of the class the pod has through the claims that are attached to it. */
int64_t demand_sums_claimed_by(const struct demand_sums *sums, const struct pod_record *pod,
                               const struct gpu_class *class);

/* `node` may be NO_NODE. The sum leaves out the cards that ResourceClaims have. */
struct gpu_demand demand_sums_on(struct demand_sums *sums, const char *node,
                                 const struct gpu_class *class);

/* A class's totals over all nodes. The caller counts them unless they are still current. */
struct node_totals {
    struct gpu_class_status counts;
    int64_t most_on_one_node;
    bool are_current;
};

/* The result is borrowed until a cache changes. */
struct node_totals *demand_sums_node_totals(struct demand_sums *sums,
                                            const struct gpu_class *class);
