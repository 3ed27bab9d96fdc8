/* The parts that a claim's holder pods play. Pure. */
#pragma once

#include "api/gpu_claim.h"
#include "base/map.h"
#include "controller/pod_record.h"

/* Each is borrowed, and may be NULL. */
struct holders {
    const struct pod_record *keeper;    /* It is the hold that the claim's status tells of. */
    const struct pod_record *candidate; /* It seeks a hold, or has just found one. */
    const struct pod_record *spare;     /* Any that is alive beside those two. */
    const struct pod_record *ended;     /* Any that has ended and is not being deleted. */
    const struct pod_record *former;    /* It was the keeper, and is on its way out. */
    int next_serial;                    /* For a name that is free. */
};

/* `pods` maps to the pods whose names have the claim's stem, and may be NULL. */
struct holders holders_sort(const struct gpu_claim *claim, const struct map *pods);

/* Whether the pod is the keeper of a hold that the claim's status tells of. */
bool holder_keeps(const struct pod_record *pod, const struct gpu_claim *claim);
