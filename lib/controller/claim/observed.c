#include "controller/claim/observed.h"

#include "base/text.h"

bool claim_is_to_move(const struct claim_observed *seen)
{
    const struct gpu_claim *claim = seen->claim;

    return seen->turn.kind == TURN_MOVE && gpu_claim_holds(claim) &&
           !claim->status.attached.pod_uid && !text_equal(seen->turn.node, claim->status.node);
}

int64_t claim_loss_time(const struct claim_observed *seen, const struct gpu_claim_status *status)
{
    int64_t grace = seen->loss_grace_seconds;

    if (seen->shortage == SHORTAGE_NODE_GONE)
        grace = MIN(grace, NODE_GONE_GRACE_SECONDS);
    return status->short_since ? status->short_since + grace : 0;
}
