/* Sums, from the caches, what pods ask of a node. */
#pragma once

#include "cluster/cluster.h"
#include "cluster/slots.h"

/* `node` may be NO_NODE, for the pods that wait for one. */
struct gpu_demand demand_on(const struct cluster *cluster, const char *node,
                            const struct gpu_class *class);

/* How many of the class's slots the node is to offer. */
int64_t offer_due(const struct cluster *cluster, const struct node_record *node,
                  const struct gpu_class *class);
