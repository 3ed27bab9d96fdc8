/* The next step for a GPUClaim. Pure. */
#pragma once

#include "api/gpu_claim.h"
#include "controller/pod_record.h"

/* A holder that ends is replaced no faster than this, in case the next one ends too. */
enum {
    HOLDER_RETRY_SECONDS = 10
};

enum attached_pod_state {
    ATTACHED_POD_ALIVE,
    ATTACHED_POD_SEEMS_OVER, /* To the cache. */
    ATTACHED_POD_OVER,       /* To a live read. */
};

/* All borrowed. */
struct claim_observed {
    const struct gpu_claim *claim;
    const struct pod_record *holder; /* Whichever has the holder's name, or NULL. */
    enum attached_pod_state attached_pod;
    struct obstacle obstacle; /* What rules out a new holder. */
    const char *placement;    /* The hash that a new holder would have, if there can be one. */
    const char *refusal;      /* Why the API server has just refused one. */
    int64_t class_max_idle;
    bool wanted; /* A VM that names the claim is trying to start. */
    int64_t now;
};

enum claim_action {
    CLAIM_UPDATE_STATUS, /* Which is no write if the status is the same. */
    CLAIM_ADD_FINALIZER,
    CLAIM_REMOVE_FINALIZER,
    CLAIM_CREATE_HOLDER,
    CLAIM_DELETE_HOLDER,
    CLAIM_SHARE_HOLDER, /* Make the attached pod its second owner. */
    CLAIM_CONFIRM_POD_OVER,
};

struct claim_decision {
    enum claim_action action;
    struct gpu_claim_status status; /* For CLAIM_UPDATE_STATUS. */
    int64_t look_again_at;          /* 0 if only a change matters. */
};

/* The result borrows from `seen` and `arena`. */
struct claim_decision claim_decide(const struct claim_observed *seen, struct arena *arena);
