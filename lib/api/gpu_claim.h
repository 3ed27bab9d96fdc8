/* GPUClaim: a number of GPUs on one node, kept for their owner. */
#pragma once

#include "api/reason.h"
#include "kube/condition.h"
#include "kube/faults.h"
#include "kube/object.h"

#define CLAIM_CONDITION_BOUND "Bound"

extern const struct kube_resource gpu_claim_resource;

enum claim_phase {
    CLAIM_NEW,
    CLAIM_PENDING,
    CLAIM_BOUND,
    CLAIM_ATTACHED,
    CLAIM_LOST,
    CLAIM_RELEASED
};
extern const char *const claim_phase_names[];

struct claim_attachment {
    const char *vm_name;
    const char *vm_uid;
    const char *pod_uid; /* NULL if the claim is not attached. */
    int64_t since;
};

struct gpu_claim_status {
    enum claim_phase phase;
    const char *node;
    int64_t bound_at;
    int64_t idle_since;
    int64_t release_at;
    int64_t short_since;
    const char *home_node;

    /* Its place in the line, while it holds nothing. The ticket orders those of one second. */
    int64_t queued_at;
    const char *ticket;

    struct claim_attachment attached;
    struct conditions conditions;
};
extern const struct field gpu_claim_status_fields[];

struct gpu_claim {
    struct kube_object meta;
    struct fault fault; /* Why it cannot be served. */

    const char *class_name;
    int64_t count;
    int64_t release_after_idle; /* Seconds; 0 for never. */
    const char *node_selector;
    const char *affinity;
    const char *tolerations;

    struct gpu_claim_status status;
};
extern const struct field gpu_claim_spec_fields[];

/* Fills a record from kube_object_new(). A malformed claim gets a `fault`. */
void gpu_claim_decode(json_object *json, struct gpu_claim *claim);

/* Whether its status says that it holds GPUs on `status.node` now. */
bool gpu_claim_holds(const struct gpu_claim *claim);

/* Whether it holds none and is meant to. */
bool gpu_claim_seeks(const struct gpu_claim *claim);

/* The one node on which it holds GPUs or waits for them; NULL if any will do. */
const char *gpu_claim_place(const struct gpu_claim *claim);

/* Its Bound condition; an empty one before it has any. */
const struct condition *gpu_claim_condition(const struct gpu_claim *claim);

/* The reason of that condition. */
enum reason gpu_claim_reason(const struct gpu_claim *claim);
