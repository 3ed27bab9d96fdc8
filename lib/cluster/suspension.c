#include "cluster/suspension.h"

#include "base/text.h"
#include "cluster/spec_gap.h"

static const char *find_change_under_way(const struct vm_record *vm, const struct pod_record *pod,
                                         struct arena *arena)
{
    const struct guest_size_note *size = pod->guest_size;

    if (vm->status.migration)
        return "The guest is being migrated. Try again when that is over.";
    for (size_t i = 0; i < vm->status.volumes.len; i++) {
        const struct volume_status *volume = &vm->status.volumes.items[i];

        if (volume->phase != VOLUME_READY)
            return arena_printf(arena,
                                "The volume \"%s\" is being plugged or unplugged. Try again when "
                                "that is over.",
                                volume->name);
    }
    if (size && (size->is_open || size->reason || !text_equal(size->goal, vm->size_hash)))
        return "The guest does not have the size that the spec asks for. Try again when the "
               "condition Resized is true.";
    return NULL;
}

const char *suspension_refusal(const struct vm_record *vm, const struct pod_record *pod,
                               struct arena *arena)
{
    CLEANUP(json) json_object *json = packed_json_parse(vm->source);
    const char *refusal = vm_spec_suspension_refusal(jget(json, "spec"));

    if (refusal || !pod)
        return refusal;
    if (spec_gap_of(vm, pod) == SPEC_GAP_FIXED)
        return "The spec has been edited since the guest started, so the guest could not be "
               "resumed. Undo the edit, or restart the VM first.";
    if (!pod->has_channel)
        return "The pod's launcher is too old to suspend its guest. Restart the VM first.";
    return find_change_under_way(vm, pod, arena);
}

static const char *machine_hash_of(const struct vm_record *vm, struct arena *arena)
{
    CLEANUP(json) json_object *json = packed_json_parse(vm->source);

    return vm_machine_hash(jget(json, "spec"), arena);
}

static const struct related *find_claim(const struct cluster *cluster, const struct vm_record *vm,
                                        const char *name)
{
    return kube_cache_find(cluster->related[RELATED_VOLUME_CLAIM], vm->meta.namespace, name);
}

static int64_t noted_capacity(const struct pod_record *pod, const char *claim_name)
{
    for (size_t i = 0; pod->disk_sizes && i < pod->disk_sizes->disk_count; i++) {
        const struct noted_disk *disk = &pod->disk_sizes->disks[i];

        if (text_equal(disk->claim_name, claim_name) && !disk->was_unbound)
            return disk->claim_bytes;
    }
    return 0;
}

const struct vm_suspension *suspension_begin(const struct cluster *cluster,
                                             const struct vm_record *vm,
                                             const struct pod_record *pod, int64_t now,
                                             struct arena *arena)
{
    const struct vm_suspension *last = vm->status.suspension;
    struct vm_suspension *suspension = ARENA_NEW(arena, struct vm_suspension);
    const char *refusal = suspension_refusal(vm, pod, arena);

    *suspension = (struct vm_suspension){
        .phase = refusal ? SUSPENSION_FAILED : SUSPENSION_SAVING,
        .message = refusal,
        .attempt = last ? last->attempt + 1 : 1,
        .requested_at = now,
    };
    if (refusal)
        return suspension;

    struct suspended_volume *volumes = arena_alloc(arena, pod->disk_count, sizeof(*volumes));
    for (size_t i = 0; i < pod->disk_count; i++) {
        const struct disk_use *disk = &pod->disks[i];
        const struct related *claim = find_claim(cluster, vm, disk->claim_name);

        volumes[i] = (struct suspended_volume){disk->claim_name, claim ? claim->meta.uid : NULL,
                                               noted_capacity(pod, disk->claim_name), disk->writes};
    }
    suspension->pod_uid = pod->meta.uid;
    suspension->node = pod->node;
    suspension->machine_hash = machine_hash_of(vm, arena);
    suspension->volumes = volumes;
    suspension->volume_count = pod->disk_count;
    suspension->images = pod->images.items;
    suspension->image_count = pod->images.len;
    return suspension;
}

struct obstacle suspension_misfit(const struct cluster *cluster, const struct vm_record *vm,
                                  struct arena *arena)
{
    const struct vm_suspension *suspension = vm->status.suspension;

    if (!suspension_is_kept(suspension) || !suspension->pod_uid)
        return (struct obstacle){0};
    if (!text_equal(suspension->machine_hash, machine_hash_of(vm, arena)))
        return OBSTACLE(REASON_SAVED_STATE_OUTDATED,
                        "The VM's instance, resources, volumes or networks have been edited since "
                        "its guest was suspended.");

    for (size_t i = 0; i < suspension->volume_count; i++) {
        const struct suspended_volume *volume = &suspension->volumes[i];
        const struct related *claim = find_claim(cluster, vm, volume->claim_name);

        if (claim && volume->uid && !text_equal(claim->meta.uid, volume->uid))
            return OBSTACLE(REASON_SAVED_STATE_OUTDATED,
                            "PersistentVolumeClaim \"%s\" has been deleted and made again since "
                            "the guest was suspended.",
                            volume->claim_name);
    }
    return (struct obstacle){0};
}

bool suspension_reserves_volumes(const struct vm_status *status)
{
    return suspension_is_saving(status->suspension) || suspension_is_kept(status->suspension);
}

struct obstacle suspension_disk_obstacle(const struct cluster *cluster, const char *namespace,
                                         struct disk_use use, const char *user_uid,
                                         struct arena *arena)
{
    if (!use.writes)
        return (struct obstacle){0};

    CLEANUP(heap) char *key = kube_key(namespace, use.claim_name);
    MAP_FOREACH(entry, kube_cache_by_index(cluster->vms, VMS_BY_RELATED_KEY, key)) {
        const struct vm_record *vm = entry->value;
        bool is_own =
            text_equal(user_uid, vm->meta.uid) || text_equal(user_uid, vm->status.pod_uid);

        if (suspension_reserves_volumes(&vm->status) && !is_own &&
            suspension_find_volume(vm->status.suspension, use.claim_name))
            return OBSTACLE(REASON_VOLUME_IN_USE,
                            "PersistentVolumeClaim \"%s\" is a disk of the suspended "
                            "VirtualMachine \"%s\". Start that VM and shut it down, or delete it.",
                            use.claim_name, vm->meta.name);
    }
    return (struct obstacle){0};
}
