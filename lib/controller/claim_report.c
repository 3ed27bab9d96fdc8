#include "controller/claim_report.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"

bool claim_is_to_move(const struct claim_observed *seen)
{
    const struct gpu_claim *claim = seen->claim;

    return seen->turn.kind == TURN_MOVE && gpu_claim_holds(claim) &&
           !claim->status.attached.pod_uid && !text_equal(seen->turn.node, claim->status.node);
}

void claim_look_again(struct claim_decision *decision, int64_t at)
{
    if (at && (!decision->look_again_at || at < decision->look_again_at))
        decision->look_again_at = at;
}

/* When a shortage ends the claim's tie to its node; 0 if there is none. */
static int64_t loss_time(const struct claim_observed *seen, const struct gpu_claim_status *status)
{
    int64_t grace = seen->loss_grace_seconds;

    if (seen->shortage == SHORTAGE_NODE_GONE)
        grace = MIN(grace, NODE_GONE_GRACE_SECONDS);
    return status->short_since ? status->short_since + grace : 0;
}

static const char *describe_order(const struct gpu_claim *claim, struct arena *arena)
{
    return arena_printf(arena, "%" PRId64 " of class \"%s\"", claim->count, claim->class_name);
}

static struct obstacle why_lost(const struct claim_observed *seen, struct arena *arena)
{
    const struct pod_record *former = seen->holders.former;
    const char *node = seen->claim->status.node;

    if (seen->shortage == SHORTAGE_NODE_GONE)
        return OBSTACLE(REASON_NODE_GONE, "Node %s is gone. A new hold will be sought.", node);
    if (seen->holders.keeper)
        return OBSTACLE(REASON_GPUS_LOST,
                        "Node %s has too few GPUs now. A new hold will be sought.", node);
    return OBSTACLE(REASON_HOLDER_ENDED,
                    "The hold on node %s has ended, and will be sought again. %s", node,
                    text_or(former ? former->disruption.message : NULL, "Its pod was deleted."));
}

static struct obstacle why_waiting(const struct claim_observed *seen,
                                   const struct gpu_claim_status *status, struct arena *arena)
{
    const struct pod_record *candidate = seen->holders.candidate;
    const struct pod_record *ended = seen->holders.ended;
    const char *order = describe_order(seen->claim, arena);

    if (seen->refusal)
        return (struct obstacle){REASON_HOLDER_REFUSED, seen->refusal};
    if (seen->obstacle.reason)
        return seen->obstacle;
    if (ended && !candidate)
        return OBSTACLE(REASON_HOLDER_ENDED,
                        "Its pod on node %s has ended, and will be replaced. %s",
                        text_or(ended->node, "none"), text_or(ended->disruption.message, ""));
    if (status->attached.pod_uid)
        return OBSTACLE(REASON_WAITING_FOR_NODE,
                        "VirtualMachine \"%s\" is on node %s, where the hold has ended. The claim "
                        "holds there again, or moves once the guest has ended.",
                        status->attached.vm_name, status->node);
    if (status->home_node)
        return OBSTACLE(REASON_WAITING_FOR_NODE,
                        "It waits for %s on node %s, since the class has onCordon: Stay.", order,
                        status->home_node);
    if (seen->turn.kind == TURN_BEHIND)
        return OBSTACLE(REASON_WAITING_FOR_GPU,
                        "No suitable node has %s free, and other claims are ahead in line.", order);
    if (seen->turn.kind == TURN_NO_NODE)
        return OBSTACLE(REASON_UNSCHEDULABLE,
                        "No node has %s and suits the claim's selector, affinity and tolerations.",
                        order);
    if (candidate && candidate->wait.reason)
        return candidate->wait;
    return (struct obstacle){REASON_SCHEDULING, "The scheduler is looking for a node."};
}

static struct obstacle why_moving(const struct claim_observed *seen, struct arena *arena)
{
    const struct pod_record *candidate = seen->holders.candidate;
    const char *name = seen->claim->meta.name;
    const char *hindrance = text_or(seen->refusal, seen->obstacle.message);

    if (!hindrance && candidate)
        hindrance = candidate->wait.message;
    if (hindrance)
        return OBSTACLE(REASON_CANNOT_MOVE,
                        "GPUClaim \"%s\" keeps its hold until it has a second one, on node %s, for "
                        "VirtualMachine \"%s\". %s",
                        name, seen->turn.node, seen->turn.vm_name, hindrance);
    return OBSTACLE(REASON_MOVING,
                    "GPUClaim \"%s\" is moving to node %s for VirtualMachine \"%s\".", name,
                    seen->turn.node, seen->turn.vm_name);
}

static struct obstacle why_bound(const struct claim_observed *seen,
                                 const struct gpu_claim_status *status, struct arena *arena)
{
    const char *order = describe_order(seen->claim, arena);

    if (seen->claim->meta.deleting && status->attached.pod_uid)
        return OBSTACLE(REASON_DELETION_WAITS,
                        "The claim will be deleted once VirtualMachine \"%s\" has stopped.",
                        status->attached.vm_name);
    if (claim_is_to_move(seen) && !text_equal(status->node, seen->turn.node))
        return why_moving(seen, arena);
    if (status->short_since)
        return OBSTACLE(REASON_GPUS_MISSING,
                        "Node %s %s. Unless that changes, the hold ends at %s.", status->node,
                        seen->shortage == SHORTAGE_NODE_GONE ? "is gone" : "has too few GPUs",
                        timestamp_from_seconds(loss_time(seen, status)).text);
    if (seen->turn.kind == TURN_CANNOT_MOVE && !status->attached.pod_uid)
        return OBSTACLE(REASON_CANNOT_MOVE,
                        "No node that suits VirtualMachine \"%s\" and its claims has enough GPUs "
                        "free for them all, so they keep the holds that they have.",
                        seen->turn.vm_name);
    if (status->release_at)
        return OBSTACLE(REASON_RELEASE_SCHEDULED,
                        "Holds %s on node %s until %s, unless a VM uses them.", order, status->node,
                        timestamp_from_seconds(status->release_at).text);
    return OBSTACLE(REASON_BOUND, "Holds %s on node %s.", order, status->node);
}

static struct claim_decision conclude(const struct claim_observed *seen,
                                      struct gpu_claim_status status, bool holds,
                                      struct obstacle why, struct arena *arena)
{
    const struct condition bound = {
        .type = CLAIM_CONDITION_BOUND,
        .status = holds ? CONDITION_TRUE : CONDITION_FALSE,
        .reason = reason_name(why.reason),
        .message = why.message,
        .changed_at = seen->now,
    };

    status.conditions = conditions_with(status.conditions, bound, arena);
    return (struct claim_decision){
        .action = CLAIM_UPDATE_STATUS,
        .status = status,
        .is_warning = why.reason != REASON_BOUND && why.reason != REASON_MOVING,
        .look_again_at = status.release_at,
    };
}

struct claim_decision claim_report_released(const struct claim_observed *seen, struct arena *arena)
{
    const struct gpu_claim_status status = {.phase = CLAIM_RELEASED,
                                            .conditions = seen->claim->status.conditions};
    const struct obstacle why = {
        REASON_RELEASED,
        "Its GPUs were idle for too long. It queues again when a VM that names it starts."};

    return conclude(seen, status, false, why, arena);
}

static void track_idleness(const struct claim_observed *seen, struct gpu_claim_status *status)
{
    int64_t own = seen->claim->release_after_idle;
    int64_t cap = seen->class ? seen->class->max_idle : 0;
    int64_t allowed = own && cap ? MIN(own, cap) : MAX(own, cap);

    if (status->phase != CLAIM_BOUND)
        status->idle_since = 0;
    else if (!status->idle_since)
        status->idle_since = seen->now;
    status->release_at = status->idle_since && allowed ? status->idle_since + allowed : 0;
}

/* The pod that holds from now on, or NULL. */
static const struct pod_record *choose_holder(const struct claim_observed *seen,
                                              const struct gpu_claim_status *status,
                                              bool is_overdue)
{
    const struct pod_record *keeper = is_overdue ? NULL : seen->holders.keeper;
    const struct pod_record *candidate = seen->holders.candidate;

    if (!candidate || !candidate->node || seen->candidate_overbooks)
        return keeper;

    /* While a guest uses the GPUs, the claim stays on its node whatever becomes of the holder. */
    if (status->attached.pod_uid)
        return !keeper && text_equal(candidate->node, status->node) ? candidate : keeper;
    if (!keeper || (claim_is_to_move(seen) && text_equal(candidate->node, seen->turn.node)))
        return candidate;
    return keeper;
}

static void record_hold(const struct claim_observed *seen, const struct pod_record *holder,
                        struct gpu_claim_status *status)
{
    if (holder != seen->holders.keeper) {
        status->bound_at = seen->now;
        status->short_since = 0;
    }
    status->phase = status->attached.pod_uid ? CLAIM_ATTACHED : CLAIM_BOUND;
    status->node = holder->node;
    status->home_node = NULL;
    status->queued_at = 0;
    status->ticket = NULL;
}

static void record_wait(const struct claim_observed *seen, bool is_overdue,
                        struct gpu_claim_status *status)
{
    const struct gpu_claim *claim = seen->claim;
    bool stays = seen->class && seen->class->on_cordon == ON_CORDON_STAY && !is_overdue;

    if (!status->ticket) {
        status->queued_at = status->phase == CLAIM_NEW ? claim->meta.created_at : seen->now;
        status->ticket = claim->meta.resource_version;
    }
    if (status->attached.pod_uid)
        return;

    status->phase = status->bound_at ? CLAIM_LOST : CLAIM_PENDING;
    status->home_node = stays ? gpu_claim_place(claim) : NULL;
    status->node = NULL;
    if (!status->home_node)
        status->short_since = 0;
}

struct claim_decision claim_report(const struct claim_observed *seen, struct arena *arena)
{
    struct gpu_claim_status status = seen->claim->status;

    if (seen->attached_pod == ATTACHED_POD_OVER)
        status.attached = (struct claim_attachment){0};
    if (seen->shortage == SHORTAGE_NONE)
        status.short_since = 0;
    else if (!status.short_since)
        status.short_since = seen->now;

    bool is_overdue = status.short_since && seen->now >= loss_time(seen, &status);
    const struct pod_record *holder = choose_holder(seen, &status, is_overdue);
    if (holder)
        record_hold(seen, holder, &status);
    else
        record_wait(seen, is_overdue, &status);

    track_idleness(seen, &status);
    if (status.release_at && seen->now >= status.release_at)
        return claim_report_released(seen, arena);

    struct obstacle why;
    if (holder)
        why = why_bound(seen, &status, arena);
    else
        why = gpu_claim_holds(seen->claim) ? why_lost(seen, arena)
                                           : why_waiting(seen, &status, arena);

    struct claim_decision decision = conclude(seen, status, holder != NULL, why, arena);
    if (!is_overdue)
        claim_look_again(&decision, loss_time(seen, &status));
    return decision;
}
