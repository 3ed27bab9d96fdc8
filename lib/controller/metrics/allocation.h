/* Records who has which GPUs, for billing: a gauge at each scrape, and a log record at the end of
 * each allocation. */
#pragma once

#include "api/gpu_claim.h"
#include "cluster/cluster.h"
#include "cluster/pod_record.h"

/* Call it before each scrape. A standby reports nothing. */
void allocation_update_metric(const struct cluster *cluster, bool active);

/* Each takes a record before and after a change; `after` is NULL in a deletion. */
void allocation_log_claim(const struct gpu_claim *before, const struct gpu_claim *after);
void allocation_log_pod(const struct pod_record *before, const struct pod_record *after);
