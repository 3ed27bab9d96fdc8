/* What the controller reports about VMs, claims and GPUs. A standby reports nothing, so that a sum
 * over both replicas counts nothing twice. */
#pragma once

#include "cluster/cluster.h"

/* Works out the gauges. Call it before each scrape. */
void controller_metrics_update(const struct cluster *cluster, bool active);

/* Records what one change completes: a VM's start, or an allocation. Only the leader calls it. */
void controller_metrics_observe(const struct cluster *cluster, const struct kube_kind *kind,
                                const struct kube_change *change);
