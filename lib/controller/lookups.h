/* How cached objects of different kinds find each other. Results are borrowed from the caches. */
#pragma once

#include "controller/holders.h"
#include "controller/state.h"
#include "controller/vm_record.h"

struct holders holders_of(const struct controller *controller, const struct gpu_claim *claim);

/* NULL if the pod is no claim's holder. */
const struct gpu_claim *claim_of_holder(const struct controller *controller,
                                        const struct pod_record *pod);

/* The pod that the claim is attached to, unless it has ended; or NULL. */
const struct pod_record *attached_pod_of(const struct controller *controller,
                                         const struct gpu_claim *claim);

struct resolve_context controller_resolve_context(struct controller *controller);

/* Changes a pod that is about to be created, so that its namespace's LimitRanges admit it. */
void fit_to_namespace(const struct controller *controller, json_object *pod);
