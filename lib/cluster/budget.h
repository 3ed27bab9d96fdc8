/* A second check of GPU budgets, for the controller's own pods.
 *
 * The API server's check is not enough. When a pod ends, Kubernetes recounts the quota's use from
 * a cache, and misses a pod that was admitted a moment before. That is just when a holder is
 * replaced. */
#pragma once

#include "cluster/cluster.h"

/* Why a new pod would take its namespace over a ResourceQuota, in `arena`; or NULL. Of `pod`, only
 * the namespace and the requests are read. */
const char *budget_refusal(const struct cluster *cluster, const struct pod_record *pod,
                           struct arena *arena);
