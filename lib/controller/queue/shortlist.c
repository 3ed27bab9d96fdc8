#include "controller/queue/shortlist.h"

#include "cluster/changes.h"
#include "cluster/dra_kinds.h"
#include "cluster/lookups.h"

/* This many claims of one sort can be served before a whole plan is needed. */
enum {
    LISTED_OF_A_SORT = 32
};

void shortlist_cleanup(struct shortlist *list)
{
    map_clear(&list->claims, free);
    list->cut_sorts = 0;
}

void shortlist_add(struct shortlist *list, const char *key)
{
    if (!map_get(&list->claims, key))
        map_put(&list->claims, key, NEW(struct skipped_claims));
}

/* What suits a VM with several claims depends on the other claims. */
static bool may_be_skipped(const struct queued_claim *queued)
{
    return queued->follows_its_sort && queued->place.rank == RANK_NEW && !queued->is_ungated &&
           !queued->shares_vm;
}

static void skip(struct shortlist *list, struct queued_claim *queued)
{
    struct skipped_claims *at_last_listed = queued->sort->at_last_listed;

    list->cut_sorts += !at_last_listed->some_follow;
    at_last_listed->some_follow = true;
    queued->is_skipped = true;
    queued->supply->skipped.count_ahead++;
    queued->supply->skipped.one_ahead_is_recent |= !queued->has_waited_long;
}

static void list_or_skip(struct shortlist *list, struct queued_claim *queued)
{
    if (may_be_skipped(queued) && queued->sort->listed_count == LISTED_OF_A_SORT) {
        skip(list, queued);
        return;
    }

    struct skipped_claims *skipped = NEW(struct skipped_claims);
    *skipped = queued->supply->skipped;
    map_put(&list->claims, queued->place.key, skipped);
    if (may_be_skipped(queued)) {
        queued->sort->listed_count++;
        queued->sort->at_last_listed = skipped;
    }
}

void shortlist_make(struct shortlist *list, const struct queue *queue, const struct map *claims)
{
    shortlist_cleanup(list);
    for (size_t i = 0; i < queue->waiting_count; i++)
        list_or_skip(list, queue->waiting[i]);
    if (claims->len == queue->waiting_count)
        return;

    MAP_FOREACH(entry, claims) {
        const struct queued_claim *queued = entry->value;

        if (!queued->is_skipped)
            shortlist_add(list, queued->place.key);
    }
}

bool shortlist_confirms(const struct shortlist *list, const struct queue *queue)
{
    size_t confirmed = 0;

    for (size_t i = 0; i < queue->waiting_count; i++) {
        const struct queued_claim *queued = queue->waiting[i];

        confirmed += queued->skipped.some_follow && queued->turn.position > 0;
    }
    return confirmed == list->cut_sorts;
}

/* Changes */

static bool waits(const struct kube_object *claim)
{
    return claim && gpu_claim_is_waiting((const struct gpu_claim *)claim);
}

static bool waits_unlisted(const struct shortlist *list, const struct kube_object *claim)
{
    return waits(claim) && !map_get(&list->claims, claim->key);
}

static bool outlasts_claim_change(const struct shortlist *list, const struct kube_change *change)
{
    if (waits_unlisted(list, change->before))
        return false;
    return !waits(change->after) || (waits(change->before) && !kube_generation_changed(change));
}

static bool outlasts_pod_change(const struct shortlist *list, const struct cluster *cluster,
                                const struct kube_change *change)
{
    const struct gpu_claim *claim =
        claim_of_holder(cluster, (const struct pod_record *)change->latest);

    return !pod_group_moved(change) && !(claim && waits_unlisted(list, &claim->meta));
}

static bool vm_asks_as_before(const struct kube_change *change)
{
    const struct vm_record *before = (const struct vm_record *)change->before;
    const struct vm_record *after = (const struct vm_record *)change->after;

    return !kube_generation_changed(change) && before->status.phase == after->status.phase &&
           before->meta.deleting == after->meta.deleting;
}

static bool names_claim_with_turn(const struct cluster *cluster, const struct kube_object *vm)
{
    CLEANUP(string_list) struct string_list keys = {0};

    if (vm)
        vm_record_claim_keys((const struct vm_record *)vm, &keys);
    for (size_t i = 0; i < keys.len; i++) {
        if (kube_cache_get(cluster->turns, keys.items[i]))
            return true;
    }
    return false;
}

static bool is_unknown(const struct shortlist *list, const struct cluster *cluster, const char *key)
{
    return !kube_cache_get(cluster->turns, key) && !map_get(&list->claims, key);
}

/* A claim that is far back and has no turn has just joined, so it is behind all listed claims. */
static bool outlasts(const struct shortlist *list, const struct cluster *cluster,
                     const struct kube_kind *kind, const struct kube_change *change,
                     bool is_far_back)
{
    if (kind == &claim_kind)
        return (is_far_back && is_unknown(list, cluster, change->latest->key)) ||
               outlasts_claim_change(list, change);
    if (kind == &pod_kind)
        return is_far_back || outlasts_pod_change(list, cluster, change);
    if (kind == &vm_kind)
        return vm_asks_as_before(change) ||
               (is_far_back && !names_claim_with_turn(cluster, change->before) &&
                !names_claim_with_turn(cluster, change->after));
    if (kind == &node_kind)
        return !node_traits_changed(change);
    return kind == &resource_claim_kind;
}

void shortlist_note(struct shortlist *list, const struct cluster *cluster,
                    const struct kube_kind *kind, const struct kube_change *change,
                    bool is_far_back)
{
    if (!list->is_outdated)
        list->is_outdated = !outlasts(list, cluster, kind, change, is_far_back);
}
