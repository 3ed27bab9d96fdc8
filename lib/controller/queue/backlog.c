#include "controller/queue/backlog.h"

#include "base/text.h"
#include "cluster/lookups.h"

struct long_queue {
    int64_t most_free;      /* On one node. */
    int64_t last_queued_at; /* Of the claim that joined last. */
};

static struct long_queue *long_queue_of(const struct queue *queue, const struct supply *supply)
{
    struct long_queue *summary = NEW(struct long_queue);

    summary->last_queued_at = supply->last_queued_at;
    for (size_t node = 0; node < queue->nodes->len; node++)
        summary->most_free = MAX(summary->most_free, supply->stock[node].free);
    return summary;
}

bool backlog_update(struct backlog *backlog, const struct queue *queue, const struct map *supplies)
{
    struct backlog next = {0};
    bool has_eased = false;

    MAP_FOREACH(entry, supplies) {
        const struct supply *supply = entry->value;

        if (supply->queue_length > LAST_EXACT_POSITION)
            map_put(&next.by_class, entry->key, long_queue_of(queue, supply));
    }
    MAP_FOREACH(entry, &backlog->by_class) {
        const struct long_queue *before = entry->value;
        struct long_queue *after = map_get(&next.by_class, entry->key);

        has_eased |= !after || after->most_free > before->most_free;
        if (after) /* A short plan does not see the end of the queue. */
            after->last_queued_at = MAX(after->last_queued_at, before->last_queued_at);
    }
    backlog_cleanup(backlog);
    *backlog = next;
    return has_eased;
}

void backlog_cleanup(struct backlog *backlog)
{
    map_clear(&backlog->by_class, free);
}

static bool has_never_held(const struct gpu_claim *claim)
{
    return (claim->status.phase == CLAIM_NEW || claim->status.phase == CLAIM_PENDING) &&
           queue_rank_of(claim) == RANK_NEW && !gpu_claim_pinned_node(claim);
}

static bool is_far_back(const struct backlog *backlog, const struct cluster *cluster,
                        const struct gpu_claim *claim)
{
    const struct long_queue *queue =
        claim && claim->class_name ? map_get(&backlog->by_class, claim->class_name) : NULL;

    if (!queue || !has_never_held(claim) || claim->count <= queue->most_free)
        return false;

    /* A claim without a turn may be an old one that returns to the front, as after a refusal. */
    const struct turn_record *record = turn_of(cluster, claim);
    if (!record)
        return claim->meta.deleting || queue_place_of(claim).queued_at >= queue->last_queued_at;
    return record->turn.position > LAST_EXACT_POSITION &&
           (record->turn.kind == TURN_BEHIND || record->turn.kind == TURN_NO_NODE);
}

static bool is_refused(const struct gpu_claim *claim)
{
    return gpu_claim_reason(claim) == REASON_HOLDER_REFUSED;
}

/* A waiting claim's finalizer, position and message follow from a plan, and do not go into one. */
static bool waits_as_before(const struct gpu_claim *before, const struct gpu_claim *after)
{
    return before && after && has_never_held(before) && has_never_held(after) &&
           before->meta.generation == after->meta.generation &&
           before->meta.deleting == after->meta.deleting &&
           queue_place_compare(queue_place_of(before), queue_place_of(after)) == 0 &&
           before->status.phase == after->status.phase && is_refused(before) == is_refused(after);
}

static bool is_absent_or_gated(const struct kube_object *object)
{
    const struct pod_record *pod = (const struct pod_record *)object;

    return !pod || pod->has_own_gate;
}

static bool names_only_claims_far_back(const struct backlog *backlog, const struct cluster *cluster,
                                       const struct kube_object *object)
{
    const struct vm_record *vm = (const struct vm_record *)object;
    CLEANUP(string_list) struct string_list keys = {0};

    if (!vm)
        return true;
    if (vm->status.migration || vm_record_claims_misplaced(vm))
        return false;

    vm_record_claim_keys(vm, &keys);
    for (size_t i = 0; i < keys.len; i++) {
        if (!is_far_back(backlog, cluster, kube_cache_get(cluster->claims, keys.items[i])))
            return false;
    }
    return true;
}

static bool can_wait(const struct backlog *backlog, const struct cluster *cluster,
                     const struct kube_kind *kind, const struct kube_change *change)
{
    if (kind == &claim_kind)
        return is_far_back(backlog, cluster, (const struct gpu_claim *)change->latest) &&
               (!change->before || has_never_held((const struct gpu_claim *)change->before));
    if (kind == &pod_kind)
        return is_absent_or_gated(change->before) && is_absent_or_gated(change->after) &&
               is_far_back(backlog, cluster,
                           claim_of_holder(cluster, (const struct pod_record *)change->latest));
    return kind == &vm_kind && names_only_claims_far_back(backlog, cluster, change->before) &&
           names_only_claims_far_back(backlog, cluster, change->after);
}

enum plan_need backlog_judge(const struct backlog *backlog, const struct cluster *cluster,
                             const struct kube_kind *kind, const struct kube_change *change)
{
    if (kind == &claim_kind && waits_as_before((const struct gpu_claim *)change->before,
                                               (const struct gpu_claim *)change->after))
        return PLAN_NOT_NEEDED;
    return can_wait(backlog, cluster, kind, change) ? PLAN_CAN_WAIT : PLAN_NEEDED_NOW;
}
