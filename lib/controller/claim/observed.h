/* All that the decision about a GPUClaim depends on, and what follows from it directly. Pure. */
#pragma once

#include "cluster/holders.h"
#include "cluster/turn.h"

/* A deleted node's pods go after about 40 s. A kubelet that is alive registers the node again. */
enum {
    NODE_GONE_GRACE_SECONDS = 15
};

enum attached_pod_state {
    ATTACHED_POD_ALIVE,
    ATTACHED_POD_SEEMS_OVER, /* The cache says so. */
    ATTACHED_POD_OVER,       /* A live read has confirmed it. */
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
    enum shortage shortage;   /* At gpu_claim_pinned_node(). */
    bool candidate_overbooks; /* The candidate has landed on a node with no GPUs for it. */
    bool offer_is_falling;    /* The candidate's node is about to advertise fewer slots. */
    struct obstacle obstacle; /* What rules out a new holder. */
    const char *placement;    /* The hash that a new holder would have, if there can be one. */
    const char *refusal;      /* Why the API server has just refused a holder. */
    bool wanted;              /* A VM that names the claim is trying to start. */
    int64_t loss_grace_seconds;
    int64_t now;
};

/* Whether the claim's turn is to trade its hold for one on another node, and it is free to. */
bool claim_is_to_move(const struct claim_observed *seen);

/* When the shortage in `status` ends the claim's tie to its node; 0 if there is no shortage. */
int64_t claim_loss_time(const struct claim_observed *seen, const struct gpu_claim_status *status);
