/* The next step for a GPUClaim. Pure. */
#pragma once

#include "controller/holders.h"
#include "controller/line.h"

enum {
    /* A holder that ends is replaced no faster than this, in case the next one ends too. */
    HOLDER_RETRY_SECONDS = 10,
    /* A deleted node's pods go after about 40 s. A kubelet that is alive registers it again. */
    NODE_GONE_GRACE_SECONDS = 15,
};

enum attached_pod_state {
    ATTACHED_POD_ALIVE,
    ATTACHED_POD_SEEMS_OVER, /* To the cache. */
    ATTACHED_POD_OVER,       /* To a live read. */
};

enum shortage {
    SHORTAGE_NONE,
    SHORTAGE_GPUS, /* The node has too few for this claim and for those that go before it. */
    SHORTAGE_NODE_GONE,
};

/* All borrowed. */
struct claim_observed {
    const struct gpu_claim *claim;
    const struct gpu_class *class; /* May be NULL. */
    struct holders holders;
    struct turn turn;
    enum attached_pod_state attached_pod;
    enum shortage shortage;   /* At gpu_claim_place(). */
    bool candidate_overbooks; /* It has landed where there are no GPUs for it. */
    bool offer_is_falling;    /* There. Until that is written, its slots would go to another. */
    struct obstacle obstacle; /* What rules out a new holder. */
    const char *placement;    /* The hash that a new holder would have, if there can be one. */
    const char *refusal;      /* Why the API server has just refused one. */
    bool wanted;              /* A VM that names the claim is trying to start. */
    int64_t loss_grace_seconds;
    int64_t now;
};

enum claim_action {
    CLAIM_UPDATE_STATUS, /* Which is no write if the status is the same. */
    CLAIM_ADD_FINALIZER,
    CLAIM_REMOVE_FINALIZER,
    CLAIM_CREATE_HOLDER,
    CLAIM_OPEN_HOLDER, /* Remove its gate, and send it where the turn says. */
    CLAIM_DELETE_HOLDER,
    CLAIM_SHARE_HOLDER, /* Make the attached pod its second owner. */
    CLAIM_CONFIRM_POD_OVER,
};

struct claim_decision {
    enum claim_action action;
    const struct pod_record *holder; /* To open, delete or share. */
    struct gpu_claim_status status;  /* For CLAIM_UPDATE_STATUS. */
    bool is_warning;                 /* Whether a change of Bound is bad news. */
    int64_t look_again_at;           /* 0 if only a change matters. */
};

/* The result borrows from `seen` and `arena`. */
struct claim_decision claim_decide(const struct claim_observed *seen, struct arena *arena);
