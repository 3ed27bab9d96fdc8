#include "controller/census.h"

#include "api/gpu_claim.h"
#include "base/text.h"
#include "controller/allocation.h"
#include "controller/vm_record.h"
#include "kube/metrics.h"

static struct metric vms = METRIC(GAUGE, "davit_vms", "VirtualMachines, by phase.");
static struct metric claims = METRIC(GAUGE, "davit_gpu_claims", "GPUClaims, by phase.");
static struct metric gpus = METRIC(GAUGE, "davit_gpus", "GPUs, by class and state.");
static struct metric waiting =
    METRIC(GAUGE, "davit_gpus_waiting", "GPUs that are ordered and not yet given.");

static void count_phase(struct metric *metric, const char *phase, int count)
{
    metric_add(metric, LABELS("phase", text_or(phase, "New")), count);
}

static void count_objects(const struct controller *controller)
{
    for (int phase = 0; vm_phase_names[phase]; phase++)
        count_phase(&vms, vm_phase_names[phase], 0);
    MAP_FOREACH(entry, kube_cache_all(controller->vms.cache)) {
        const struct vm_record *vm = entry->value;
        count_phase(&vms, vm_phase_names[vm->status.phase], 1);
    }

    for (int phase = 0; claim_phase_names[phase]; phase++)
        count_phase(&claims, claim_phase_names[phase], 0);
    MAP_FOREACH(entry, kube_cache_all(controller->claims.cache)) {
        const struct gpu_claim *claim = entry->value;
        count_phase(&claims, claim_phase_names[claim->status.phase], 1);
    }
}

static void count_gpus(const struct gpu_class *class)
{
    const char *name = class->meta.name;

    metric_set(&gpus, LABELS("class", name, "state", "held"), (double)class->status.held);
    metric_set(&gpus, LABELS("class", name, "state", "in_use"), (double)class->status.in_use);
    metric_set(&gpus, LABELS("class", name, "state", "free"), (double)class->status.free);
    metric_set(&waiting, LABELS("class", name), (double)class->status.waiting);
}

void census_update(const struct controller *controller)
{
    allocation_update_metric(controller);
    metric_clear(&vms);
    metric_clear(&claims);
    metric_clear(&gpus);
    metric_clear(&waiting);
    if (!controller->active)
        return;

    count_objects(controller);
    for (size_t i = 0; i < controller->catalog.len; i++)
        count_gpus(controller->catalog.classes[i]);
}
