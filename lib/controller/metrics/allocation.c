#include "controller/metrics/allocation.h"

#include <inttypes.h>
#include <string.h>

#include "api/group.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "kube/metrics.h"
#include "pod/holder_pod.h"

/* Strings are borrowed. `count` is 0 if nothing is allocated. */
struct allocation {
    const char *namespace;
    const char *class;
    const char *claim;
    const char *vm;
    const char *state;
    int64_t count;
    int64_t since;
};

static struct metric allocated =
    METRIC(GAUGE, "davit_gpus_allocated", "GPUs that a namespace holds or uses.");

static struct allocation of_claim(const struct gpu_claim *claim)
{
    if (!claim || !claim->status.node)
        return (struct allocation){0};

    const struct claim_attachment *attached = &claim->status.attached;
    return (struct allocation){
        .namespace = claim->meta.namespace,
        .class = claim->class_name,
        .claim = claim->meta.name,
        .vm = text_or(attached->vm_name, ""),
        .state = attached->pod_uid ? "in_use" : "held",
        .count = claim->count,
        .since = attached->pod_uid ? attached->since : claim->status.idle_since,
    };
}

/* Visits the GPUs that a pod uses without a claim. Such a pod requests a slot for each. */
static void for_each_of_pod(const struct pod_record *pod, void (*visit)(const struct allocation *))
{
    if (!pod->node || text_starts_with(pod->meta.name, HOLDER_NAME_PREFIX))
        return;

    for (size_t i = 0; i < pod->requests.len; i++) {
        const struct resource_count *slots = &pod->requests.items[i];

        if (slots->count == 0 || !text_starts_with(slots->resource, SLOT_PREFIX))
            continue;
        visit(&(struct allocation){
            .namespace = pod->meta.namespace,
            .class = slots->resource + strlen(SLOT_PREFIX),
            .claim = "",
            .vm = text_equal(pod->meta.owner.kind, "VirtualMachine") ? pod->meta.owner.name : "",
            .state = "in_use",
            .count = slots->count,
            .since = pod->scheduled_at,
        });
    }
}

static void count(const struct allocation *given)
{
    if (given->count > 0)
        metric_add(&allocated,
                   LABELS("namespace", given->namespace, "class", given->class, "claim",
                          given->claim, "vm", given->vm, "state", given->state),
                   (double)given->count);
}

void allocation_update_metric(const struct cluster *cluster, bool active)
{
    metric_clear(&allocated);
    if (!active)
        return;

    MAP_FOREACH(entry, kube_cache_all(cluster->claims)) {
        struct allocation given = of_claim(entry->value);
        count(&given);
    }
    MAP_FOREACH(entry, kube_cache_all(cluster->pods)) {
        const struct pod_record *pod = entry->value;
        if (!pod->ended)
            for_each_of_pod(pod, count);
    }
}

static void log_end(const struct allocation *given)
{
    CLEANUP(heap) char *gpus = xasprintf("%" PRId64, given->count);

    LOG(INFO, "a GPU allocation has ended", {"namespace", given->namespace},
        {"class", given->class}, {"claim", given->claim}, {"vm", given->vm},
        {"state", given->state}, {"gpus", gpus},
        {"from", timestamp_from_seconds(given->since).text},
        {"to", timestamp_from_seconds(clock_wall_seconds()).text});
}

void allocation_log_claim(const struct gpu_claim *before, const struct gpu_claim *after)
{
    struct allocation old = of_claim(before);
    struct allocation new = of_claim(after);

    if (old.count > 0 && (!text_equal(old.state, new.state) || old.since != new.since))
        log_end(&old);
}

void allocation_log_pod(const struct pod_record *before, const struct pod_record *after)
{
    if (before && !before->ended && (!after || after->ended))
        for_each_of_pod(before, log_end);
}
