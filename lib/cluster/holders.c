#include "cluster/holders.h"

#include <string.h>

#include "api/group.h"
#include "base/text.h"
#include "cluster/kinds.h"

/* A holder is known by its name and its request, not by its owner reference: a foreground or an
 * orphaning deletion of the claim removes that reference. */
static bool is_own(const struct pod_record *pod, const struct gpu_claim *claim)
{
    char slot[sizeof(SLOT_PREFIX) + 64];

    text_format(slot, sizeof(slot), SLOT_PREFIX "%s", claim->class_name);
    return resource_counts_get(pod->requests, slot) == claim->count;
}

bool holder_keeps(const struct pod_record *pod, const struct gpu_claim *claim)
{
    if (pod->ended || pod->meta.deleting || !gpu_claim_holds(claim))
        return false;
    if (gpu_claim_has_devices(claim))
        return text_equal(pod->resource_claim, claim->status.held.resource_claim.name);
    return text_equal(pod->node, claim->status.node);
}

bool holder_is_second(const struct pod_record *pod, const struct gpu_claim *claim)
{
    const struct second_hold *hold = claim->status.second_hold;

    if (!hold || !hold->node || pod->ended || pod->meta.deleting)
        return false;
    if (hold->resource_claim)
        return text_equal(pod->resource_claim, hold->resource_claim);
    return text_equal(text_or(pod->node, pod->destination), hold->node);
}

static int progress(const struct pod_record *pod)
{
    return pod->node ? 2 : !pod->gated;
}

/* The order is total, so that two leaders would keep the same pod. */
static bool is_further(const struct pod_record *a, const struct pod_record *b)
{
    if (progress(a) != progress(b))
        return progress(a) > progress(b);
    return strcmp(a->meta.name, b->meta.name) < 0;
}

static void compete(const struct pod_record **part, const struct pod_record *pod,
                    struct holders *holders)
{
    bool wins = !*part || is_further(pod, *part);

    if (*part)
        holders->spare = wins ? *part : pod;
    if (wins)
        *part = pod;
}

static int first_free_serial(const struct map *pods)
{
    uint64_t taken = 0;
    int serial = 0;

    MAP_FOREACH(entry, pods) {
        int64_t number = 0;
        if (text_to_int(strrchr(entry->key, '-') + 1, 0, 62, &number))
            taken |= UINT64_C(1) << number;
    }
    while (taken & UINT64_C(1) << serial)
        serial++;
    return serial;
}

struct holders holders_sort(const struct gpu_claim *claim, const struct map *pods)
{
    struct holders holders = {.next_serial = first_free_serial(pods)};

    MAP_FOREACH(entry, pods) {
        const struct pod_record *pod = entry->value;
        bool is_over = pod->ended || pod->meta.deleting;

        if (!is_own(pod, claim))
            continue;
        if (is_over && pod->node && text_equal(pod->node, claim->status.node))
            holders.former = pod;
        if (holder_is_second(pod, claim))
            compete(&holders.second, pod, &holders);
        else if (!is_over)
            compete(holder_keeps(pod, claim) ? &holders.keeper : &holders.candidate, pod, &holders);
        else if (!pod->meta.deleting)
            holders.ended = pod;
    }
    return holders;
}

const struct gpu_claim *holder_find_claim(const struct kube_cache *claims,
                                          const struct pod_record *pod)
{
    if (!pod->name_prefix)
        return NULL;

    const struct map *named = kube_cache_by_index(claims, CLAIMS_BY_NAME_PREFIX, pod->name_prefix);
    const struct map_entry *entry = map_next(named, NULL);
    return entry ? entry->value : NULL;
}
