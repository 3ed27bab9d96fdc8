#include "controller/claim/watches.h"

#include "cluster/changes.h"
#include "cluster/dra_kinds.h"

static void add_indexed(const struct kube_keys *keys, const struct cluster *cluster,
                        enum claim_index index, const char *value)
{
    kube_keys_add_all(keys, kube_cache_by_index(cluster->claims, index, value));
}

/* A holder is matched by its name, since deleting the claim may remove its owner reference. */
static void claim_with_holder(const struct kube_change *change, const struct kube_keys *keys,
                              const void *cluster)
{
    const struct pod_record *pod = (const struct pod_record *)change->latest;

    if (pod->name_prefix)
        add_indexed(keys, cluster, CLAIMS_BY_NAME_PREFIX, pod->name_prefix);
}

static void claim_with_resource_claim(const struct kube_change *change,
                                      const struct kube_keys *keys, const void *cluster)
{
    const struct resource_claim *devices = (const struct resource_claim *)change->latest;

    if (devices->name_prefix)
        add_indexed(keys, cluster, CLAIMS_BY_NAME_PREFIX, devices->name_prefix);
}

static void claims_of_ended_pod(const struct kube_change *change, const struct kube_keys *keys,
                                const void *cluster)
{
    const struct pod_record *after = (const struct pod_record *)change->after;

    if (!after || after->ended)
        add_indexed(keys, cluster, CLAIMS_BY_ATTACHED_POD, change->latest->uid);
}

/* The source's claims stay in this index until the losing pod has ended, whichever that is. */
static void claims_of_migration(const struct kube_change *change, const struct kube_keys *keys,
                                const void *cluster)
{
    const struct kube_object *states[] = {change->before, change->after};

    for (size_t i = 0; i < ARRAY_LEN(states); i++) {
        const struct vm_record *vm = (const struct vm_record *)states[i];

        if (vm && vm->status.migration && vm->status.migration->source_pod_uid)
            add_indexed(keys, cluster, CLAIMS_BY_ATTACHED_POD,
                        vm->status.migration->source_pod_uid);
    }
}

static void claim_with_turn(const struct kube_change *change, const struct kube_keys *keys,
                            const void *cluster)
{
    (void)cluster;
    kube_keys_add(keys, change->latest->key);
}

static void all_claims(const struct kube_change *change, const struct kube_keys *keys,
                       const void *userdata)
{
    const struct cluster *cluster = userdata;

    (void)change;
    kube_keys_add_all(keys, kube_cache_all(cluster->claims));
}

static void claims_in_namespace(const struct kube_change *change, const struct kube_keys *keys,
                                const void *cluster)
{
    add_indexed(keys, cluster, CLAIMS_BY_NAMESPACE, change->latest->namespace);
}

/* A claim may need a new holder while it waits, or while it has a turn to move. */
static void claims_needing_holder(const struct kube_change *change, const struct kube_keys *keys,
                                  const void *userdata)
{
    const struct cluster *cluster = userdata;
    const char *namespace = change->latest->namespace;

    MAP_FOREACH(entry, kube_cache_by_index(cluster->claims, CLAIMS_BY_NAMESPACE, namespace)) {
        if (gpu_claim_is_waiting(entry->value) || kube_cache_get(cluster->turns, entry->key))
            kube_keys_add(keys, entry->key);
    }
}

static bool quota_use_fell(const struct kube_change *change)
{
    const struct quota_record *before = (const struct quota_record *)change->before;
    const struct quota_record *after = (const struct quota_record *)change->after;

    for (size_t i = 0; before && after && i < before->used.len; i++) {
        const struct resource_count *used = &before->used.items[i];

        if (resource_counts_get(after->used, used->resource) < used->count)
            return true;
    }
    return false;
}

/* Whatever alters a node's count of GPUs may begin or end a shortage for each claim that has a
 * holder on that node, or waits for it. The next functions turn node names into those claims. */

struct claims_by_node {
    const struct cluster *cluster;
    const struct kube_keys *claims;
};

static void add_claims_on_node(const char *node, int64_t delay_ms, void *userdata)
{
    const struct claims_by_node *target = userdata;

    (void)delay_ms;
    MAP_FOREACH(entry, kube_cache_by_index(target->cluster->pods, PODS_BY_NODE, node)) {
        const struct pod_record *pod = entry->value;

        if (pod->name_prefix)
            add_indexed(target->claims, target->cluster, CLAIMS_BY_NAME_PREFIX, pod->name_prefix);
    }

    /* A claim of a DRA class holds its cards without a holder too. */
    MAP_FOREACH(
        entry, kube_cache_by_index(target->cluster->resource_claims, RESOURCE_CLAIMS_BY_NODE, node))
        claim_with_resource_claim(&(struct kube_change){.latest = entry->value}, target->claims,
                                  target->cluster);
    add_indexed(target->claims, target->cluster, CLAIMS_SEEKING, node);
}

static void claims_on_node(const struct kube_change *change, const struct kube_keys *keys,
                           const void *cluster)
{
    add_claims_on_node(change->latest->name, 0, &(struct claims_by_node){cluster, keys});
}

static void claims_on_slice(const struct kube_change *change, const struct kube_keys *keys,
                            const void *cluster)
{
    const struct kube_keys nodes = {add_claims_on_node, &(struct claims_by_node){cluster, keys}};

    map_slice_to_node(change, &nodes, cluster);
}

static void claims_beside_pod(const struct kube_change *change, const struct kube_keys *keys,
                              const void *cluster)
{
    const struct kube_keys nodes = {add_claims_on_node, &(struct claims_by_node){cluster, keys}};

    map_pod_to_nodes(change, &nodes, cluster);
}

static void claims_beside_claim(const struct kube_change *change, const struct kube_keys *keys,
                                const void *cluster)
{
    const struct kube_keys nodes = {add_claims_on_node, &(struct claims_by_node){cluster, keys}};

    map_claim_to_nodes(change, &nodes, cluster);
}

const struct kube_watch claim_watches[] = {
    {KUBE_FOR, &claim_kind},
    {KUBE_WATCHES, &turn_record_kind, claim_with_turn},
    {KUBE_WATCHES, &pod_kind, claim_with_holder},
    {KUBE_WATCHES, &pod_kind, claims_of_ended_pod},
    {KUBE_WATCHES, &vm_kind, claims_of_migration},
    /* One class's change may alter which class manages a resource, so every claim is concerned. */
    {KUBE_WATCHES, &class_kind, all_claims, kube_generation_changed},
    {KUBE_WATCHES, &quota_kind, claims_in_namespace, quota_limits_changed},
    {KUBE_WATCHES, &quota_kind, claims_needing_holder, quota_use_fell},
    {KUBE_WATCHES, &limit_range_kind, claims_needing_holder},
    {KUBE_WATCHES, &node_kind, claims_on_node, node_changed},
    {KUBE_WATCHES, &pod_kind, claims_beside_pod, pod_demand_changed},
    {KUBE_WATCHES, &claim_kind, claims_beside_claim},
    {KUBE_WATCHES, &resource_claim_kind, claim_with_resource_claim},
    {KUBE_WATCHES, &resource_slice_kind, claims_on_slice},
    {KUBE_WATCHES, &device_class_kind, all_claims, kube_object_added_or_deleted},
    {KUBE_WATCHES, &claim_template_kind, all_claims, dra_only_when_listed},
    {0},
};
