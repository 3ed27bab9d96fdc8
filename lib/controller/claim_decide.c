#include "controller/claim_decide.h"

#include "api/group.h"
#include "base/text.h"
#include "controller/claim_report.h"

static struct claim_decision act(enum claim_action action, const struct pod_record *holder)
{
    return (struct claim_decision){.action = action, .holder = holder};
}

static const struct pod_record *any_to_delete(const struct holders *holders)
{
    if (holders->keeper)
        return holders->keeper;
    return holders->candidate ? holders->candidate : holders->ended;
}

/* It does not wait for a holder to go: on a silent node that never happens. */
static struct claim_decision decide_deletion(const struct claim_observed *seen)
{
    if (any_to_delete(&seen->holders))
        return act(CLAIM_DELETE_HOLDER, any_to_delete(&seen->holders));
    if (kube_object_has_finalizer(&seen->claim->meta, FINALIZER_CLAIM))
        return act(CLAIM_REMOVE_FINALIZER, NULL);
    return (struct claim_decision){.action = CLAIM_UPDATE_STATUS, .status = seen->claim->status};
}

/* The holder goes before the claim queues again, or a VM that can never start would keep it. */
static struct claim_decision decide_released(const struct claim_observed *seen, struct arena *arena)
{
    if (any_to_delete(&seen->holders))
        return act(CLAIM_DELETE_HOLDER, any_to_delete(&seen->holders));
    return seen->wanted ? claim_report(seen, arena) : claim_report_released(seen, arena);
}

static bool wants_candidate(const struct claim_observed *seen)
{
    return !gpu_claim_holds(seen->claim) || claim_is_to_move(seen);
}

/* One that has landed is not what the report has just accepted. A gate cannot be put back. */
static bool is_useless(const struct pod_record *candidate, const struct claim_observed *seen)
{
    if (candidate->node)
        return !seen->offer_is_falling;
    if (!wants_candidate(seen) || !text_equal(candidate->spec_hash, seen->placement))
        return true;
    if (candidate->has_own_gate)
        return false;
    if (claim_is_to_move(seen))
        return !text_equal(candidate->destination, seen->turn.node);
    return seen->turn.kind == TURN_BEHIND || seen->turn.kind == TURN_NO_NODE;
}

static bool may_open(const struct claim_observed *seen)
{
    return seen->turn.kind == TURN_GO || seen->turn.kind == TURN_STAND_BY || claim_is_to_move(seen);
}

static bool moves_the_claim(const struct gpu_claim *claim, const struct gpu_claim_status *after)
{
    const struct gpu_claim changed = {.status = *after};

    return claim->status.phase != after->phase ||
           gpu_claim_holds(claim) != gpu_claim_holds(&changed) ||
           !text_equal(gpu_claim_place(claim), gpu_claim_place(&changed));
}

static struct claim_decision decide_holders(const struct claim_observed *seen, struct arena *arena)
{
    const struct holders *holders = &seen->holders;
    const struct pod_record *candidate = holders->candidate;
    struct claim_decision report = claim_report(seen, arena);

    /* Written down first, so that no VM starts on a hold that is being given up. */
    if (moves_the_claim(seen->claim, &report.status))
        return report;

    if (holders->spare)
        return act(CLAIM_DELETE_HOLDER, holders->spare);
    if (candidate && is_useless(candidate, seen))
        return act(CLAIM_DELETE_HOLDER, candidate);
    if (candidate && candidate->has_own_gate && may_open(seen))
        return act(CLAIM_OPEN_HOLDER, candidate);

    if (holders->ended) {
        int64_t replace_at = holders->ended->meta.created_at + HOLDER_RETRY_SECONDS;

        if (seen->now >= replace_at)
            return act(CLAIM_DELETE_HOLDER, holders->ended);
        claim_look_again(&report, replace_at);
    } else if (!candidate && wants_candidate(seen) && !seen->obstacle.reason && !seen->refusal &&
               !seen->claim->meta.deleting) {
        return act(CLAIM_CREATE_HOLDER, NULL);
    }
    return report;
}

struct claim_decision claim_decide(const struct claim_observed *seen, struct arena *arena)
{
    const struct gpu_claim *claim = seen->claim;
    const struct pod_record *keeper = seen->holders.keeper;
    bool is_attached = claim->status.attached.pod_uid;

    if (is_attached && seen->attached_pod == ATTACHED_POD_SEEMS_OVER)
        return act(CLAIM_CONFIRM_POD_OVER, NULL);
    if (is_attached && seen->attached_pod == ATTACHED_POD_OVER)
        return claim_report(seen, arena);
    if (claim->meta.deleting && !is_attached)
        return decide_deletion(seen);

    /* Its ticket is the version at which it was made, so nothing else is written before. */
    if (claim->status.phase == CLAIM_NEW)
        return claim_report(seen, arena);
    if (!claim->meta.deleting && !kube_object_has_finalizer(&claim->meta, FINALIZER_CLAIM))
        return act(CLAIM_ADD_FINALIZER, NULL);
    if (claim->status.phase == CLAIM_RELEASED)
        return decide_released(seen, arena);

    /* Or a foreground deletion of the claim would collect the holder under a running guest. */
    if (is_attached && !claim->meta.deleting && keeper &&
        !text_equal(keeper->owning_pod_uid, claim->status.attached.pod_uid))
        return act(CLAIM_SHARE_HOLDER, keeper);
    return decide_holders(seen, arena);
}
