/* The order in which waiting claims are served. It follows from their status alone. Pure. */
#pragma once

#include "api/gpu_claim.h"

/* From first served to last. */
enum queue_rank {
    RANK_ATTACHED, /* A guest is using GPUs for which the claim has lost its holder. */
    RANK_LOST,
    RANK_NEW
};

enum queue_rank queue_rank_of(const struct gpu_claim *claim);

/* Orders two claims by their places in the queue, as strcmp does. */
int queue_order_compare(const struct gpu_claim *a, const struct gpu_claim *b);
