#include "cluster/demand_sums.h"

#include "base/text.h"
#include "cluster/holders.h"
#include "kube/watch_table.h"

struct class_sums {
    struct gpu_class class; /* Only the names that the sums depend on. */
    struct gpu_demand unbound;
    bool unbound_is_current;
    struct node_totals totals;
};

struct demand_sums {
    const struct kube_cache *pods;
    const struct kube_cache *claims;
    struct map by_class; /* A class's resources -> struct class_sums. */
};

static void class_sums_free(void *value)
{
    struct class_sums *kept = value;

    arena_cleanup(&kept->class.meta.arena);
    free(kept);
}

struct demand_sums *demand_sums_new(const struct kube_cache *pods, const struct kube_cache *claims)
{
    struct demand_sums *sums = NEW(struct demand_sums);

    sums->pods = pods;
    sums->claims = claims;
    return sums;
}

void demand_sums_free(struct demand_sums *sums)
{
    map_clear(&sums->by_class, class_sums_free);
    free(sums);
}

/* Adding up */

/* The count comes from the claims' status, which only the controller can write. */
int64_t demand_sums_claimed_by(const struct demand_sums *sums, const struct pod_record *pod,
                               const struct gpu_class *class)
{
    int64_t count = 0;

    MAP_FOREACH(entry, kube_cache_by_index(sums->claims, CLAIMS_BY_ATTACHED_POD, pod->meta.uid)) {
        const struct gpu_claim *claim = entry->value;
        if (text_equal(claim->class_name, class->meta.name))
            count += claim->count;
    }
    return count;
}

static bool is_settled(const struct demand_sums *sums, const struct pod_record *holder)
{
    const struct gpu_claim *claim = holder_find_claim(sums->claims, holder);

    if (claim && holder_is_second(holder, claim))
        return claim->status.second_hold->bound_at != 0;
    return claim && holder_keeps(holder, claim);
}

static void add_pod(const struct demand_sums *sums, const struct pod_record *pod,
                    const struct gpu_class *class, struct gpu_demand *demand)
{
    bool is_unsettled = pod->name_prefix && !is_settled(sums, pod);

    /* The successor of a lost holder waits only for its node, and not for cards. */
    if (pod->name_prefix && !is_unsettled && !pod->node)
        return;
    gpu_demand_add(demand, class, pod, demand_sums_claimed_by(sums, pod, class), is_unsettled);
}

static struct gpu_demand add_up(const struct demand_sums *sums, const char *node,
                                const struct gpu_class *class)
{
    struct gpu_demand demand = {0};

    MAP_FOREACH(entry, kube_cache_by_index(sums->pods, PODS_BY_NODE, node))
        add_pod(sums, entry->value, class, &demand);
    return demand;
}

static struct class_sums *sums_of(struct demand_sums *sums, const struct gpu_class *class)
{
    CLEANUP(heap)
    char *key = xasprintf("%s %s", class->slot_resource, text_or(class->resource, ""));
    struct class_sums *kept = map_get(&sums->by_class, key);

    if (kept)
        return kept;

    kept = NEW(struct class_sums);
    struct arena *arena = &kept->class.meta.arena;
    kept->class.meta.name = arena_strdup(arena, class->meta.name);
    kept->class.slot_resource = arena_strdup(arena, class->slot_resource);
    kept->class.resource = arena_strdup(arena, class->resource);
    kept->class.device_class = arena_strdup(arena, class->device_class);
    map_put(&sums->by_class, key, kept);
    return kept;
}

struct gpu_demand demand_sums_on(struct demand_sums *sums, const char *node,
                                 const struct gpu_class *class)
{
    if (!text_equal(node, NO_NODE))
        return add_up(sums, node, class);

    struct class_sums *kept = sums_of(sums, class);
    if (!kept->unbound_is_current)
        kept->unbound = add_up(sums, NO_NODE, class);
    kept->unbound_is_current = true;
    return kept->unbound;
}

struct node_totals *demand_sums_node_totals(struct demand_sums *sums, const struct gpu_class *class)
{
    return &sums_of(sums, class)->totals;
}

/* Following the changes */

static void count_if_unbound(const struct demand_sums *sums, const struct kube_object *object,
                             int64_t sign, struct class_sums *kept)
{
    const struct pod_record *pod = (const struct pod_record *)object;
    struct gpu_demand own = {0};

    if (!pod_record_counted_on(pod) || pod->node)
        return;

    add_pod(sums, pod, &kept->class, &own);
    kept->unbound.gpus += sign * own.gpus;
    kept->unbound.slots += sign * own.slots;
    kept->unbound.unsettled_slots += sign * own.unsettled_slots;
    kept->unbound.admitted_slots += sign * own.admitted_slots;
    kept->unbound.uncovered += sign * own.uncovered;
}

/* Any other claim has no bearing on what a pod without a node asks for. */
static bool bears_on_unbound_pods(const struct kube_object *object)
{
    const struct gpu_claim *claim = (const struct gpu_claim *)object;

    return claim && (claim->status.attached.pod_uid || claim->status.second_hold ||
                     gpu_claim_has_devices(claim));
}

static bool bears_on_nodes(const struct kube_kind *kind, const struct kube_object *object)
{
    if (!object || kind == &class_kind || kind == &turn_record_kind || kind == &vm_kind)
        return false;
    if (kind == &pod_kind)
        return ((const struct pod_record *)object)->node != NULL;
    if (kind == &claim_kind)
        return ((const struct gpu_claim *)object)->status.node || bears_on_unbound_pods(object);
    return true;
}

void demand_sums_note(struct demand_sums *sums, const struct kube_kind *kind,
                      const struct kube_change *change)
{
    if (kind == &class_kind && kube_generation_changed(change))
        map_clear(&sums->by_class, class_sums_free);

    MAP_FOREACH(entry, &sums->by_class) {
        struct class_sums *kept = entry->value;

        if (kind == &pod_kind) {
            count_if_unbound(sums, change->before, -1, kept);
            count_if_unbound(sums, change->after, 1, kept);
        }
        if (kind == &claim_kind &&
            (bears_on_unbound_pods(change->before) || bears_on_unbound_pods(change->after)))
            kept->unbound_is_current = false;
        if (bears_on_nodes(kind, change->before) || bears_on_nodes(kind, change->after))
            kept->totals.are_current = false;
    }
}
