#include "controller/vm/disk_users.h"

#include <string.h>

#include "base/text.h"
#include "pod/vm_pod.h"

static bool conflicts(const struct pod_record *pod, struct disk_use use)
{
    for (size_t i = 0; i < pod->disk_count; i++) {
        if (text_equal(pod->disks[i].claim_name, use.claim_name) &&
            (use.writes || pod->disks[i].writes))
            return true;
    }
    return false;
}

static bool goes_before(const struct pod_record *a, const struct pod_record *b)
{
    if (a->has_own_gate != b->has_own_gate)
        return !a->has_own_gate;
    return strcmp(a->meta.key, b->meta.key) < 0;
}

static const struct pod_record *first_rival(const struct cluster *cluster, const char *namespace,
                                            struct disk_use use, const struct pod_record *own)
{
    CLEANUP(heap) char *key = kube_key(namespace, use.claim_name);
    const struct pod_record *first = NULL;

    MAP_FOREACH(entry, kube_cache_by_index(cluster->pods, PODS_BY_DISK, key)) {
        const struct pod_record *pod = entry->value;

        if (pod != own && conflicts(pod, use) && (!first || goes_before(pod, first)))
            first = pod;
    }
    return first;
}

struct obstacle disks_obstacle(const struct cluster *cluster, const struct resolved_vm *resolved,
                               struct arena *arena)
{
    const struct vm *vm = resolved->vm;

    for (size_t i = 0; i < resolved->plan.disk_count; i++) {
        const struct plan_disk *disk = &resolved->plan.disks[i];
        const char *pvc_name = vm_pvc_name_of(vm, disk->name);

        if (!pvc_name)
            continue;

        const struct disk_use use = {pvc_name, plan_disk_is_written(disk)};
        const struct pod_record *rival = first_rival(cluster, vm->meta->namespace, use, NULL);
        if (rival)
            return OBSTACLE(REASON_VOLUME_IN_USE,
                            "PersistentVolumeClaim \"%s\" is a disk of %s \"%s\".", pvc_name,
                            text_or(rival->meta.owner.kind, "Pod"),
                            text_or(rival->meta.owner.name, rival->meta.name));
    }
    return (struct obstacle){0};
}

enum disk_contest disks_contest(const struct cluster *cluster, const struct pod_record *pod)
{
    enum disk_contest contest = DISKS_FREE;

    for (size_t i = 0; i < pod->disk_count; i++) {
        const struct pod_record *rival =
            first_rival(cluster, pod->meta.namespace, pod->disks[i], pod);

        if (rival && goes_before(rival, pod))
            return DISKS_LOST;
        if (rival)
            contest = DISKS_CONTESTED;
    }
    return contest;
}
