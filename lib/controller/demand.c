#include "controller/demand.h"

#include "api/gpu_claim.h"
#include "base/text.h"
#include "controller/lookups.h"

/* By the claims' status, which only the controller writes. */
static int64_t claimed_by(const struct controller *controller, const struct pod_record *pod,
                          const struct gpu_class *class)
{
    const struct map *claims =
        kube_cache_by_index(controller->claims.cache, CLAIMS_BY_ATTACHED_POD, pod->meta.uid);
    int64_t count = 0;

    MAP_FOREACH(entry, claims) {
        const struct gpu_claim *claim = entry->value;
        if (text_equal(claim->class_name, class->meta.name))
            count += claim->count;
    }
    return count;
}

struct gpu_demand demand_on(const struct controller *controller, const char *node,
                            const struct gpu_class *class)
{
    struct gpu_demand demand = {0};

    MAP_FOREACH(entry, kube_cache_by_index(controller->pods.cache, PODS_BY_NODE, node)) {
        const struct pod_record *pod = entry->value;
        const struct gpu_claim *claim = claim_of_holder(controller, pod);
        bool is_unsettled = pod->stem && !(claim && holder_keeps(pod, claim));

        gpu_demand_add(&demand, class, pod, claimed_by(controller, pod, class), is_unsettled);
    }
    return demand;
}

int64_t offer_due(const struct controller *controller, const struct node_record *node,
                  const struct gpu_class *class)
{
    bool serves = gpu_catalog_owner(&controller->catalog, class->resource) == class;

    return slots_to_offer(serves ? amounts_count(node->allocatable, class->resource) : 0,
                          amounts_count(node->allocatable, class->slot_resource),
                          demand_on(controller, node->meta.name, class),
                          demand_on(controller, NO_NODE, class));
}
