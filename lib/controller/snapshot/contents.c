#include "controller/snapshot/contents.h"

#include <inttypes.h>

#include "api/vm_validate.h"
#include "base/names.h"
#include "base/text.h"

enum {
    NAME_ROOM = 54 /* Leaves room in 63 characters for the hash. */
};

#define WAIT_FOR_VM(...) OBSTACLE(REASON_WAITING_FOR_VM, __VA_ARGS__)

static const char *text_of(json_object *json, const char *path, struct arena *arena)
{
    return jget(json, path) ? arena_strdup(arena, json_text(jget(json, path))) : NULL;
}

static const char *identity_text(const struct vm_identity *identity, struct arena *arena)
{
    CLEANUP(json) json_object *json = fields_encode(vm_identity_fields, identity);

    return arena_strdup(arena, json_text(json));
}

static struct obstacle read_vm(const struct cluster *cluster, const struct vm_record *vm,
                               struct snapshot_contents *contents, struct arena *arena)
{
    CLEANUP(json) json_object *json = packed_json_parse(vm->source);
    CLEANUP(faults) struct faults faults = {0};
    struct error err;

    if (vm_decode(json, &vm->meta, &contents->spec, arena, &err) < 0)
        faults_add(&faults, err.path, "%s", err.message);
    else
        vm_validate(&contents->spec, &cluster->catalog, &faults);
    if (faults.paths.len > 0)
        return WAIT_FOR_VM("The VM's spec is invalid: %s: %s", faults.paths.items[0],
                           faults.messages.items[0]);

    contents->status.vm = (struct snapshot_vm){
        .uid = vm->meta.uid,
        .labels = text_of(json, "metadata.labels", arena),
        .annotations = text_of(json, "metadata.annotations", arena),
        .spec = text_of(json, "spec", arena),
        .identity = identity_text(&contents->spec.identity, arena),
        .has_booted = vm->status.first_boot_at != 0,
    };
    return (struct obstacle){0};
}

/* A pod that still has its gate has no guest, and gives way to the snapshot's pod. */
static struct obstacle find_guest(const struct cluster *cluster, const struct vm_record *vm,
                                  struct snapshot_contents *contents, struct arena *arena)
{
    const struct pod_record *pod = kube_cache_find(cluster->pods, vm->meta.namespace, vm->pod_name);

    if (!pod && vm->status.pod_uid)
        return WAIT_FOR_VM("The VM is stopping.");
    if (!pod || pod->has_own_gate || pod->ended)
        return (struct obstacle){0};
    if (pod->meta.deleting || pod->outlives_launcher || vm->status.stop_reason ||
        vm->status.power_cut_at)
        return WAIT_FOR_VM("The VM is stopping.");
    if (migration_is_active(vm->status.migration))
        return WAIT_FOR_VM("The VM is migrating.");
    if (suspension_is_saving(vm->status.suspension))
        return WAIT_FOR_VM("The VM is being suspended.");
    if (!pod->guest_started || !pod->launcher_runs ||
        !text_equal(pod->meta.uid, vm->status.pod_uid))
        return WAIT_FOR_VM(
            "The VM is starting. The snapshot is taken once it runs or has stopped.");

    contents->vm_pod = pod;
    contents->status.vm_pod_uid = pod->meta.uid;
    return (struct obstacle){0};
}

static enum snapshot_exclusion exclusion_by_use(const struct vm *vm, const char *name)
{
    for (size_t i = 0; i < vm->file_system_count; i++) {
        if (text_equal(vm->file_systems[i].name, name))
            return EXCLUDED_SHARED_FOLDER;
    }
    for (size_t i = 0; i < vm->disk_count; i++) {
        const struct vm_disk *disk = &vm->disks[i];

        if (!text_equal(disk->name, name))
            continue;
        if (!vm_pvc_name_of(vm, name) || vm_find_volume(vm, name)->persistent->ephemeral)
            return EXCLUDED_SCRATCH;
        return disk->read_only || disk->type == DISK_CDROM ? EXCLUDED_READ_ONLY : EXCLUDED_NOT;
    }
    return EXCLUDED_UNUSED;
}

/* The name covers all that the copy is made for, so a copy that no longer fits is replaced. */
static const char *copy_name(const struct vm_snapshot *snapshot, const struct related *source,
                             const char *volume, const char *vm_pod_uid, struct arena *arena)
{
    const char *word = text_equal(volume, SNAPSHOT_STATE_VOLUME) ? "state" : volume;
    const char *readable = arena_printf(arena, "%s-%s", snapshot->meta.name, word);
    const char *purpose = arena_printf(arena, "%s %s %s %" PRId64 " %s", snapshot->meta.uid, volume,
                                       source->meta.uid, source->capacity, text_or(vm_pod_uid, ""));

    return arena_printf(arena, "%s-%08" PRIx32, kube_fit_name(readable, NAME_ROOM, arena),
                        (uint32_t)text_hash(purpose));
}

static struct snapshot_volume describe(const struct vm_snapshot *snapshot, const char *name,
                                       const struct related *source, const char *vm_pod_uid,
                                       struct arena *arena)
{
    const char *copy = copy_name(snapshot, source, name, vm_pod_uid, arena);

    return (struct snapshot_volume){
        .name = name,
        .source_claim = source->meta.name,
        .size = {true, source->capacity},
        .mode = source->is_block ? SNAPSHOT_BLOCK : SNAPSHOT_FILESYSTEM,
        .storage_class = source->storage_class,
        .access_modes = source->access_modes,
        .claim = snapshot->volume_snapshot_class ? NULL : copy,
        .volume_snapshot = snapshot->volume_snapshot_class ? copy : NULL,
    };
}

static bool is_being_imported(const struct cluster *cluster, const struct vm_volume *volume,
                              const struct related *source)
{
    const struct related *import =
        kube_cache_get(cluster->related[RELATED_DATA_VOLUME], source->meta.key);

    return volume->kind == VOLUME_DATA_VOLUME && import && !text_equal(import->phase, "Succeeded");
}

static void list_volumes(const struct cluster *cluster, const struct vm_snapshot *snapshot,
                         struct snapshot_contents *contents, struct arena *arena)
{
    const struct vm *vm = &contents->spec;
    struct vm_snapshot_status *status = &contents->status;
    size_t count = vm_all_volume_count(vm);
    struct snapshot_volume *volumes = arena_alloc(arena, count, sizeof(*volumes));
    struct excluded_volume *excluded = arena_alloc(arena, count, sizeof(*excluded));

    for (size_t i = 0; i < count; i++) {
        const struct vm_volume *volume = vm_volume_at(vm, i);
        const char *name = text_or(volume->name, SNAPSHOT_STATE_VOLUME);
        enum snapshot_exclusion reason = volume->name ? exclusion_by_use(vm, name) : EXCLUDED_NOT;
        const struct related *source =
            reason ? NULL
                   : kube_cache_find(cluster->related[RELATED_VOLUME_CLAIM], vm->meta->namespace,
                                     vm_volume_persistent(volume)->name);

        if (source && source->volume_name && !is_being_imported(cluster, volume, source))
            volumes[status->volume_count++] =
                describe(snapshot, name, source, status->vm_pod_uid, arena);
        else
            excluded[status->excluded_count++] =
                (struct excluded_volume){name, reason ? reason : EXCLUDED_NO_DATA};
    }
    status->volumes = volumes;
    status->excluded = excluded;
}

/* The claim's place among the disks that the pod writes, or -1. */
static int place_in_pod(const struct pod_record *pod, const char *claim_name)
{
    for (size_t i = 0; i < pod->disk_count; i++) {
        if (pod->disks[i].writes && text_equal(pod->disks[i].claim_name, claim_name))
            return (int)i;
    }
    return -1;
}

/* The launcher finds a disk by its name, so that must mean the same claim as in the spec. A pod has
 * its fixed disks in the order of the spec that it was made for. */
static const char *find_unapplied_volume(const struct snapshot_contents *contents)
{
    const struct vm *vm = &contents->spec;
    const struct snapshot_volume *state =
        vm_snapshot_find_volume(&contents->status, SNAPSHOT_STATE_VOLUME);
    int last_place = -1;

    for (size_t i = 0; i < vm->disk_count; i++) {
        const char *name = vm->disks[i].name;
        const struct snapshot_volume *volume = vm_snapshot_find_volume(&contents->status, name);

        if (!volume)
            continue;

        int place = place_in_pod(contents->vm_pod, volume->source_claim);
        bool is_fixed = !vm_volume_persistent(vm_find_volume(vm, name))->hotpluggable;
        if (place < 0 || (is_fixed && place <= last_place))
            return name;
        last_place = is_fixed ? place : last_place;
    }
    return state && place_in_pod(contents->vm_pod, state->source_claim) < 0 ? state->name : NULL;
}

struct obstacle snapshot_contents_of(const struct cluster *cluster,
                                     const struct vm_snapshot *snapshot,
                                     struct snapshot_contents *ret, struct arena *arena)
{
    const struct vm_record *vm =
        kube_cache_find(cluster->vms, snapshot->meta.namespace, snapshot->vm_name);

    if (!vm || vm->meta.deleting)
        return WAIT_FOR_VM("There is no VirtualMachine \"%s\".", snapshot->vm_name);

    const struct obstacle invalid = read_vm(cluster, vm, ret, arena);
    if (invalid.reason)
        return invalid;

    const struct obstacle changing = find_guest(cluster, vm, ret, arena);
    list_volumes(cluster, snapshot, ret, arena);
    if (changing.reason && ret->status.volume_count > 0)
        return changing;

    const char *unapplied = ret->vm_pod ? find_unapplied_volume(ret) : NULL;
    if (unapplied)
        return WAIT_FOR_VM(
            "The running guest does not have the volume \"%s\" as the spec names it. "
            "Restart or stop the VM, or undo the edit.",
            unapplied);
    return (struct obstacle){0};
}
