/* Sorts a claim's holder pods by their roles. Pure. */
#pragma once

#include "api/gpu_claim.h"
#include "base/map.h"
#include "cluster/pod_record.h"
#include "kube/cache.h"

/* Each is borrowed, and may be NULL. */
struct holders {
    const struct pod_record *keeper;    /* The hold that the claim's status records. */
    const struct pod_record *candidate; /* A holder that seeks a node, or has just landed. */
    const struct pod_record *second;    /* That of the status's second hold. */
    const struct pod_record *spare;     /* Any other live holder. */
    const struct pod_record *ended;     /* Any ended holder that is not being deleted. */
    const struct pod_record *former;    /* The last keeper, now on its way out. */
    int next_serial;                    /* A serial number that no holder has. */
};

/* `pods` maps to the pods whose names have the claim's prefix, and may be NULL. */
struct holders holders_sort(const struct gpu_claim *claim, const struct map *pods);

/* Whether the pod is the keeper of a hold that the claim's status tells of. The cards of a DRA
 * class stay held without a pod, so their keeper may be a successor that has no node yet. */
bool holder_keeps(const struct pod_record *pod, const struct gpu_claim *claim);

/* Whether the pod keeps, or seeks, the claim's second hold. */
bool holder_is_second(const struct pod_record *pod, const struct gpu_claim *claim);

/* Borrowed from `claims`. NULL if the pod is no claim's holder. */
const struct gpu_claim *holder_find_claim(const struct kube_cache *claims,
                                          const struct pod_record *pod);
