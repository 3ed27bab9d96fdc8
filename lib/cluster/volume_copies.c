#include "cluster/volume_copies.h"

#include "base/text.h"
#include "cluster/disk_pods.h"
#include "cluster/disk_rivals.h"
#include "cluster/snapshots.h"

#define SNAPSHOT "VirtualMachineSnapshot \"%s\" "

static struct copy_source unusable(struct obstacle obstacle)
{
    return (struct copy_source){.obstacle = obstacle};
}

static struct copy_source claim_source(const struct cluster *cluster, const char *namespace,
                                       const char *name, struct arena *arena)
{
    const struct related *claim =
        kube_cache_find(cluster->related[RELATED_VOLUME_CLAIM], namespace, name);

    if (!claim)
        return unusable(OBSTACLE(REASON_SOURCE_UNUSABLE,
                                 "There is no PersistentVolumeClaim \"%s\" to copy.", name));
    if (!claim->volume_name)
        return unusable(OBSTACLE(REASON_WAITING_FOR_SOURCE,
                                 "PersistentVolumeClaim \"%s\" has no volume to copy yet.", name));
    return (struct copy_source){.claim = claim};
}

static struct obstacle check_snapshot(const struct vm_snapshot *snapshot, const char *name,
                                      struct arena *arena)
{
    if (!snapshot)
        return OBSTACLE(REASON_SOURCE_UNUSABLE, "There is no " SNAPSHOT "in this namespace.", name);
    if (snapshot->meta.deleting)
        return OBSTACLE(REASON_SOURCE_UNUSABLE, SNAPSHOT "is being deleted.", name);
    if (snapshot->status.ready)
        return (struct obstacle){0};

    const char *cause = text_or(vm_snapshot_condition(&snapshot->status)->message, "");
    if (vm_snapshot_is_finished(snapshot))
        return OBSTACLE(REASON_SOURCE_UNUSABLE, SNAPSHOT "cannot be used. %s", name, cause);
    return OBSTACLE(REASON_WAITING_FOR_SOURCE, SNAPSHOT "is not ready yet. %s", name, cause);
}

struct copy_source copy_source_of(const struct cluster *cluster, const char *namespace,
                                  const struct copied_volume *volume, struct arena *arena)
{
    if (volume->source_claim)
        return claim_source(cluster, namespace, volume->source_claim, arena);

    const struct vm_snapshot *snapshot = kube_cache_find(
        kube_caches_find(cluster->caches, &snapshot_kind), namespace, volume->snapshot);
    const struct obstacle obstacle = check_snapshot(snapshot, volume->snapshot, arena);
    if (obstacle.reason)
        return unusable(obstacle);

    const struct snapshot_volume *saved =
        vm_snapshot_find_volume(&snapshot->status, volume->snapshot_volume);
    if (!saved)
        return unusable(OBSTACLE(REASON_SOURCE_UNUSABLE, SNAPSHOT "has no volume \"%s\".",
                                 volume->snapshot, volume->snapshot_volume));
    if (saved->volume_snapshot)
        return (struct copy_source){.volume_snapshot = saved->volume_snapshot};
    return claim_source(cluster, namespace, text_or(saved->claim, ""), arena);
}

struct awaited_copy awaited_copy_of(const struct cluster *cluster, const struct vm_record *vm)
{
    struct awaited_copy first = {0};

    if (!vm->source_keys)
        return first;

    CLEANUP(arena) struct arena arena = {0};
    CLEANUP(json) json_object *json = packed_json_parse(vm->source);
    const struct copied_volumes volumes = vm_copied_volumes(jget(json, "spec"), &arena);

    for (size_t i = 0; i < volumes.len; i++) {
        const struct related *claim =
            kube_cache_find(cluster->related[RELATED_VOLUME_CLAIM], vm->meta.namespace,
                            volumes.items[i].claim_name);

        if (!claim || claim->is_copied)
            continue;

        bool must_bind = !claim->volume_name && !volumes.items[i].is_hotpluggable;
        if (!first.claim || must_bind)
            first = (struct awaited_copy){claim, must_bind};
    }
    return first;
}

struct obstacle vm_copy_fault(const struct vm_status *status)
{
    const struct condition *copying =
        conditions_find(status->conditions, VM_CONDITION_VOLUME_COPYING);
    enum reason reason = copying ? reason_from_name(copying->reason) : REASON_NONE;

    if (reason != REASON_SOURCE_UNUSABLE && reason != REASON_COPY_FAILED)
        return (struct obstacle){0};
    return (struct obstacle){reason, copying->message};
}

/* The message leaves the progress to the other condition, so that it costs one write and not two.
 */
struct obstacle copy_obstacle(const struct vm_record *vm, const struct related *claim,
                              struct arena *arena)
{
    const struct obstacle fault = vm_copy_fault(&vm->status);

    if (fault.reason)
        return fault;
    return OBSTACLE(REASON_COPYING_VOLUME,
                    "PersistentVolumeClaim \"%s\" has not got its copy yet. The condition "
                    "VolumeCopying says more.",
                    claim->meta.name);
}

/* A VM owns no disk pods but those of its copies. */
struct obstacle copy_ending_obstacle(const struct cluster *cluster, const struct kube_object *vm,
                                     struct disk_use use, struct arena *arena)
{
    MAP_FOREACH(entry, disk_pods_of(cluster, vm->uid)) {
        const struct pod_record *pod = entry->value;

        for (size_t i = 0; i < pod->disk_count; i++) {
            if (disk_uses_conflict(pod->disks[i], use))
                return OBSTACLE(REASON_COPYING_VOLUME, "The copy's disk pod %s has yet to end.",
                                pod->meta.name);
        }
    }
    return (struct obstacle){0};
}
