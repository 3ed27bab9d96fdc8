/* Sums, from the caches, what pods ask of a node. */
#pragma once

#include "cluster/cluster.h"
#include "cluster/slots.h"

/* The node's healthy GPUs of the class, whether a device plugin or a DRA driver offers them. */
int64_t gpus_on(const struct cluster *cluster, const struct node_record *node,
                const struct gpu_class *class);

/* Whether the node has GPUs of the class, or has had them and lists 0 of them now. */
bool node_lists_gpus(const struct cluster *cluster, const struct node_record *node,
                     const struct gpu_class *class);

/* How many GPUs of the class the pod uses. A holder uses none. */
int64_t gpus_of_pod(const struct cluster *cluster, const struct pod_record *pod,
                    const struct gpu_class *class);

/* `node` may be NO_NODE, for the pods that wait for one. */
struct gpu_demand demand_on(const struct cluster *cluster, const char *node,
                            const struct gpu_class *class);

int64_t gpus_on_largest_node(const struct cluster *cluster, const struct gpu_class *class);

/* The counts in the class's status, without its conditions. */
struct gpu_class_status class_totals(const struct cluster *cluster, const struct gpu_class *class);

/* How many of the class's slots the node is to offer. */
int64_t offer_due(const struct cluster *cluster, const struct node_record *node,
                  const struct gpu_class *class);
