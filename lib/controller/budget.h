/* A second check of GPU budgets, on the controller's own pods.
 *
 * The API server's is not enough. When a pod ends, the quota's use is counted anew from a cache,
 * and a pod that was admitted a moment before is missed. That is just when a holder is replaced. */
#pragma once

#include "controller/state.h"

/* Why `pod` would take its namespace over a budget, in `arena`. Or NULL, and then the pod counts
 * as created until budget_settle(). */
const char *budget_reserve(struct controller *controller, json_object *pod, struct arena *arena);

/* The attempt to create the pod is over. */
void budget_settle(struct controller *controller, const char *namespace, const char *name);

/* Its `userdata` is the controller. */
extern const struct kube_cache_type quota_cache_type;
