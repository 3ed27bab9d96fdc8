#include "cluster/demand.h"

#include "cluster/demand_sums.h"
#include "cluster/dra.h"

int64_t gpus_on(const struct cluster *cluster, const struct node_record *node,
                const struct gpu_class *class)
{
    if (gpu_class_is_dra(class))
        return dra_devices_on(cluster, node->meta.name, class);
    return resource_counts_get(node->allocatable, class->resource);
}

bool node_lists_gpus(const struct cluster *cluster, const struct node_record *node,
                     const struct gpu_class *class)
{
    if (!gpu_class_is_dra(class))
        return resource_counts_find(node->allocatable, class->resource);
    return resource_counts_find(node->allocatable, class->slot_resource) ||
           gpus_on(cluster, node, class) > 0;
}

int64_t gpus_of_pod(const struct cluster *cluster, const struct pod_record *pod,
                    const struct gpu_class *class)
{
    return gpus_requested(class, pod, demand_sums_claimed_by(cluster->demand_sums, pod, class));
}

/* Other people's ResourceClaims take cards without slots. And a claim that has lost its holder
 * still has its cards, though no pod has their slots. */
static void add_allocated(const struct cluster *cluster, const char *node,
                          const struct gpu_class *class, struct gpu_demand *demand)
{
    const struct dra_allocated allocated = dra_allocated_on(cluster, node, class);

    demand->gpus += allocated.foreign;
    demand->uncovered += allocated.foreign;
    demand->slots = MAX(demand->slots, allocated.own);
}

struct gpu_demand demand_on(const struct cluster *cluster, const char *node,
                            const struct gpu_class *class)
{
    struct gpu_demand demand = demand_sums_on(cluster->demand_sums, node, class);

    if (gpu_class_is_dra(class))
        add_allocated(cluster, node, class, &demand);
    return demand;
}

static const struct node_totals *count_nodes(const struct cluster *cluster,
                                             const struct gpu_class *class)
{
    struct node_totals *totals = demand_sums_node_totals(cluster->demand_sums, class);

    if (totals->are_current)
        return totals;

    *totals = (struct node_totals){.are_current = true};
    MAP_FOREACH(entry, kube_cache_all(cluster->nodes)) {
        const struct node_record *node = entry->value;
        int64_t gpus = gpus_on(cluster, node, class);

        gpu_class_count_node(&totals->counts, gpus, demand_on(cluster, node->meta.name, class));
        totals->most_on_one_node = MAX(totals->most_on_one_node, gpus);
    }
    return totals;
}

int64_t gpus_on_largest_node(const struct cluster *cluster, const struct gpu_class *class)
{
    return count_nodes(cluster, class)->most_on_one_node;
}

struct gpu_class_status class_totals(const struct cluster *cluster, const struct gpu_class *class)
{
    struct gpu_class_status status = count_nodes(cluster, class)->counts;
    struct gpu_demand unbound = demand_on(cluster, NO_NODE, class);

    status.waiting = unbound.slots + unbound.uncovered;
    return status;
}

int64_t offer_due(const struct cluster *cluster, const struct node_record *node,
                  const struct gpu_class *class)
{
    bool serves = gpu_catalog_owner(&cluster->catalog, class->resource) == class;

    return slots_to_offer(serves ? gpus_on(cluster, node, class) : 0,
                          resource_counts_get(node->allocatable, class->slot_resource),
                          demand_on(cluster, node->meta.name, class),
                          demand_on(cluster, NO_NODE, class));
}
