#include "controller/slots.h"

void gpu_demand_add(struct gpu_demand *demand, const struct gpu_class *class,
                    const struct pod_record *pod, int64_t claimed)
{
    int64_t gpus = amounts_count(pod->requests, class->resource);
    int64_t slots = amounts_count(pod->requests, class->slot_resource);

    demand->gpus += gpus;
    demand->slots += slots;
    demand->admitted_slots += pod->admitted ? slots : 0;
    demand->uncovered += MAX(gpus - slots - claimed, 0);
}

/* Never fewer than its pods have: a restarted kubelet would end the holders in excess. But a pod
 * that sets its own nodeName is bound without having got a slot, and must not create one. */
int64_t slots_to_offer(int64_t gpus, int64_t offered, struct gpu_demand bound,
                       struct gpu_demand unbound)
{
    int64_t taken = MAX(MIN(bound.slots, offered), bound.admitted_slots);

    return MAX(gpus - bound.uncovered - unbound.uncovered, taken);
}

void gpu_class_count_node(struct gpu_class_status *status, int64_t gpus, struct gpu_demand bound)
{
    int64_t taken = MAX(bound.slots + bound.uncovered, bound.gpus);
    int64_t free = MAX(gpus - taken, 0);

    status->capacity += gpus;
    status->in_use += bound.gpus;
    status->held += taken - bound.gpus;
    status->free += free;
    status->max_free_per_node = MAX(status->max_free_per_node, free);
}
