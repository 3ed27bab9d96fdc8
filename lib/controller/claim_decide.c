#include "controller/claim_decide.h"

#include <inttypes.h>

#include "api/group.h"
#include "base/clock.h"
#include "base/text.h"

/* Not by its owner: deleting the claim in the foreground, or orphaning it, takes that away. */
static bool has_own_holder(const struct claim_observed *seen)
{
    CLEANUP(heap) char *slot = xasprintf(SLOT_PREFIX "%s", seen->claim->class_name);

    return seen->holder && amounts_count(seen->holder->requests, slot) == seen->claim->count;
}

static bool holder_holds(const struct claim_observed *seen)
{
    const struct pod_record *holder = seen->holder;

    return has_own_holder(seen) && holder->node && !holder->ended && !holder->meta.deleting;
}

static struct obstacle why_unbound(const struct claim_observed *seen, struct arena *arena)
{
    const struct pod_record *holder = seen->holder;

    if (seen->refusal)
        return (struct obstacle){"HolderRefused", seen->refusal};
    if (holder && !has_own_holder(seen))
        return (struct obstacle){
            "PodNameTaken", arena_printf(arena, "Pod %s, which is not this claim's, is in the way.",
                                         holder->meta.name)};
    if (holder && holder->node)
        return (struct obstacle){
            "HolderEnded",
            arena_printf(arena, "The hold on node %s has ended, and will be sought again. %s",
                         holder->node,
                         text_or(holder->disruption.message, "Its pod is stopping."))};
    if (seen->obstacle.reason)
        return seen->obstacle;
    if (holder && holder->wait.reason)
        return holder->wait;
    return (struct obstacle){"Scheduling", "The scheduler is looking for a node."};
}

static struct obstacle why_bound(const struct claim_observed *seen,
                                 const struct gpu_claim_status *status, struct arena *arena)
{
    const struct gpu_claim *claim = seen->claim;

    if (claim->meta.deleting && status->attached.pod_uid)
        return (struct obstacle){
            "DeletionWaits",
            arena_printf(arena, "The claim will be deleted once VirtualMachine \"%s\" has stopped.",
                         status->attached.vm_name)};
    if (status->release_at)
        return (struct obstacle){
            "ReleaseScheduled",
            arena_printf(arena,
                         "Holds %" PRId64
                         " of class \"%s\" on node %s until %s, unless a VM uses them.",
                         claim->count, claim->class_name, status->node,
                         timestamp_from_seconds(status->release_at).text)};
    return (struct obstacle){"Bound",
                             arena_printf(arena, "Holds %" PRId64 " of class \"%s\" on node %s.",
                                          claim->count, claim->class_name, status->node)};
}

static struct claim_decision conclude(const struct claim_observed *seen,
                                      struct gpu_claim_status status, bool holds,
                                      struct obstacle why, struct arena *arena)
{
    const struct condition bound = {
        .type = CLAIM_CONDITION_BOUND,
        .status = holds ? CONDITION_TRUE : CONDITION_FALSE,
        .reason = why.reason,
        .message = why.message,
        .changed_at = seen->now,
    };

    status.conditions = conditions_with(status.conditions, bound, arena);
    return (struct claim_decision){CLAIM_UPDATE_STATUS, status, status.release_at};
}

static struct claim_decision report_released(const struct claim_observed *seen, struct arena *arena)
{
    const struct gpu_claim_status status = {.phase = CLAIM_RELEASED,
                                            .conditions = seen->claim->status.conditions};
    const struct obstacle why = {
        "Released",
        "Its GPUs were idle for too long. It queues again when a VM that names it starts."};

    return conclude(seen, status, false, why, arena);
}

static void track_idleness(const struct claim_observed *seen, struct gpu_claim_status *status)
{
    int64_t own = seen->claim->release_after_idle;
    int64_t cap = seen->class_max_idle;
    int64_t allowed = own && cap ? MIN(own, cap) : MAX(own, cap);

    if (status->phase != CLAIM_BOUND)
        status->idle_since = 0;
    else if (!status->idle_since)
        status->idle_since = seen->now;
    status->release_at = status->idle_since && allowed ? status->idle_since + allowed : 0;
}

static struct claim_decision report(const struct claim_observed *seen, struct arena *arena)
{
    struct gpu_claim_status status = seen->claim->status;
    bool holds = holder_holds(seen);

    if (seen->attached_pod == ATTACHED_POD_OVER)
        status.attached = (struct claim_attachment){0};

    /* While a guest uses the GPUs, the claim stays on its node whatever becomes of the holder. */
    if (status.attached.pod_uid)
        holds = holds && text_equal(seen->holder->node, status.node);
    else
        status.node = holds ? seen->holder->node : NULL;
    if (holds && !gpu_claim_holds(seen->claim))
        status.bound_at = seen->now;

    if (status.attached.pod_uid)
        status.phase = CLAIM_ATTACHED;
    else if (holds)
        status.phase = CLAIM_BOUND;
    else
        status.phase = status.bound_at ? CLAIM_LOST : CLAIM_PENDING;

    track_idleness(seen, &status);
    if (status.release_at && seen->now >= status.release_at)
        return report_released(seen, arena);

    struct obstacle why = holds ? why_bound(seen, &status, arena) : why_unbound(seen, arena);
    return conclude(seen, status, holds, why, arena);
}

static struct claim_decision act(enum claim_action action)
{
    return (struct claim_decision){.action = action};
}

/* It does not wait for the holder to go: on a silent node that never happens. */
static struct claim_decision decide_deletion(const struct claim_observed *seen)
{
    if (has_own_holder(seen) && !seen->holder->meta.deleting)
        return act(CLAIM_DELETE_HOLDER);
    if (kube_object_has_finalizer(&seen->claim->meta, FINALIZER_CLAIM))
        return act(CLAIM_REMOVE_FINALIZER);
    return (struct claim_decision){.action = CLAIM_UPDATE_STATUS, .status = seen->claim->status};
}

static struct claim_decision decide_holder(const struct claim_observed *seen, struct arena *arena)
{
    const struct pod_record *holder = seen->holder;
    struct claim_decision decision = report(seen, arena);

    /* A loss is written down first, so that no VM starts on a hold that has ended. */
    if (gpu_claim_holds(seen->claim) || decision.status.phase == CLAIM_BOUND)
        return decision;

    if (!holder && !seen->obstacle.reason && !seen->refusal && !seen->claim->meta.deleting)
        return act(CLAIM_CREATE_HOLDER);
    if (!has_own_holder(seen) || holder->meta.deleting)
        return decision;

    int64_t replace_at = holder->meta.created_at + HOLDER_RETRY_SECONDS;
    bool is_outdated = !holder->node && !text_equal(holder->spec_hash, seen->placement);
    if (holder->ended ? seen->now >= replace_at : is_outdated)
        return act(CLAIM_DELETE_HOLDER);
    if (holder->ended)
        decision.look_again_at = replace_at;
    return decision;
}

/* The holder goes before the claim queues again, or a VM that can never start would keep it. */
static struct claim_decision decide_released(const struct claim_observed *seen, struct arena *arena)
{
    if (has_own_holder(seen) && !seen->holder->meta.deleting)
        return act(CLAIM_DELETE_HOLDER);
    return seen->wanted ? report(seen, arena) : report_released(seen, arena);
}

struct claim_decision claim_decide(const struct claim_observed *seen, struct arena *arena)
{
    const struct gpu_claim *claim = seen->claim;
    bool is_attached = claim->status.attached.pod_uid;

    if (is_attached && seen->attached_pod == ATTACHED_POD_SEEMS_OVER)
        return act(CLAIM_CONFIRM_POD_OVER);
    if (is_attached && seen->attached_pod == ATTACHED_POD_OVER)
        return report(seen, arena);
    if (claim->meta.deleting && !is_attached)
        return decide_deletion(seen);
    if (!claim->meta.deleting && !kube_object_has_finalizer(&claim->meta, FINALIZER_CLAIM))
        return act(CLAIM_ADD_FINALIZER);
    if (claim->status.phase == CLAIM_RELEASED)
        return decide_released(seen, arena);

    /* Otherwise a foreground deletion of the claim would collect the holder under a running guest.
     */
    if (is_attached && !claim->meta.deleting && holder_holds(seen) &&
        !text_equal(seen->holder->owning_pod_uid, claim->status.attached.pod_uid))
        return act(CLAIM_SHARE_HOLDER);
    return decide_holder(seen, arena);
}
