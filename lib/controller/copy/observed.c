#include "controller/copy/observed.h"

#include "api/vm_validate.h"
#include "base/text.h"
#include "cluster/disk_pod_placement.h"

#define SOURCE_PURPOSE "source"
#define TARGET_PURPOSE "copy"

static const struct pod_record *find_pod(const struct cluster *cluster, const struct vm_record *vm,
                                         const char *purpose, struct arena *arena)
{
    const struct pod_record *pod = kube_cache_find(cluster->pods, vm->meta.namespace,
                                                   disk_pod_name(&vm->meta, purpose, arena));

    return pod && text_equal(pod->meta.owner.uid, vm->meta.uid) && !pod->meta.deleting ? pod : NULL;
}

static bool mounts(const struct pod_record *pod, const struct related *claim)
{
    for (size_t i = 0; pod && i < pod->disk_count; i++) {
        if (text_equal(pod->disks[i].claim_name, claim->meta.name))
            return true;
    }
    return false;
}

static struct obstacle check_source(const struct copy_source *source, const struct related *target,
                                    struct arena *arena)
{
    if (source->obstacle.reason)
        return source->obstacle;
    if (source->volume_snapshot)
        return OBSTACLE(
            REASON_SOURCE_UNUSABLE,
            "PersistentVolumeClaim \"%s\" exists already, but VolumeSnapshot \"%s\" can "
            "only fill a new claim. Give the volume `create` and another claimName.",
            target->meta.name, source->volume_snapshot);
    if (source->claim->meta.deleting)
        return OBSTACLE(REASON_SOURCE_UNUSABLE, "PersistentVolumeClaim \"%s\" is being deleted.",
                        source->claim->meta.name);
    return (struct obstacle){0};
}

/* Every claim must be there first, so that all sources are read at one instant. */
static struct obstacle list_copies(const struct cluster *cluster, json_object *spec,
                                   struct copies_observed *seen, struct arena *arena)
{
    const char *namespace = seen->vm->meta.namespace;
    const struct pod_record *target_pod = find_pod(cluster, seen->vm, TARGET_PURPOSE, arena);
    const struct copied_volumes volumes = vm_copied_volumes(spec, arena);
    struct volume_copy *copies = arena_alloc(arena, volumes.len, sizeof(*copies));
    struct obstacle missing = {0};
    bool has_work = false;
    size_t count = 0;

    for (size_t i = 0; i < volumes.len; i++) {
        const struct copied_volume *volume = &volumes.items[i];
        const struct related *target =
            kube_cache_find(cluster->related[RELATED_VOLUME_CLAIM], namespace, volume->claim_name);
        const struct copy_source source = copy_source_of(cluster, namespace, volume, arena);

        if (!target || target->meta.deleting) {
            missing = source.obstacle;
            if (!missing.reason)
                missing = OBSTACLE(REASON_COPYING_VOLUME,
                                   "The copy waits for PersistentVolumeClaim \"%s\".",
                                   volume->claim_name);
            continue;
        }
        if (target->is_copied && !(mounts(target_pod, target) && source.claim))
            continue;

        const struct obstacle obstacle = check_source(&source, target, arena);
        if (obstacle.reason && !target->is_copied)
            return obstacle;
        has_work |= !target->is_copied;
        copies[count++] = (struct volume_copy){source.claim, target, volume->is_state};
    }

    seen->copies = copies;
    seen->copy_count = has_work && !missing.reason ? count : 0;
    return missing;
}

static size_t find_volume(const struct disk_pod_plan *plan, const struct related *claim)
{
    size_t index = 0;

    while (index < plan->volume_count &&
           !text_equal(plan->volumes[index].claim_name, claim->meta.name))
        index++;
    return index;
}

size_t copies_source_index(const struct copies_observed *seen, const struct volume_copy *copy)
{
    return find_volume(&seen->source.spec.plan, copy->source);
}

static struct disk_pod_spec describe_pod(const struct cluster *cluster,
                                         const struct copies_observed *seen, const struct vm *vm,
                                         bool is_source, struct arena *arena)
{
    struct disk_pod_volume *volumes = arena_alloc(arena, seen->copy_count, sizeof(*volumes));
    struct disk_pod_spec spec = {
        .name = disk_pod_name(vm->meta, is_source ? SOURCE_PURPOSE : TARGET_PURPOSE, arena),
        .owner_resource = cluster->settings.serves_virtink ? &virtink_vm_resource : &vm_resource,
        .owner = vm->meta,
        .plan.volumes = volumes,
    };

    for (size_t i = 0; i < seen->copy_count; i++) {
        const struct related *claim = is_source ? seen->copies[i].source : seen->copies[i].target;

        if (find_volume(&spec.plan, claim) == spec.plan.volume_count)
            volumes[spec.plan.volume_count++] =
                (struct disk_pod_volume){claim->meta.name, claim->is_block, is_source};
    }
    disk_pod_follow_vm(&spec, cluster, vm, arena);

    /* The source is wherever its volumes are, even if the VM may not run there. */
    if (is_source) {
        spec.node_selector = NULL;
        spec.node_affinity = NULL;
    }
    if (is_source && claim_is_local(cluster, seen->copies[0].source))
        spec.tolerations = ANY_NO_SCHEDULE;
    return spec;
}

static struct obstacle decode_valid(const struct cluster *cluster, json_object *json,
                                    const struct vm_record *record, struct vm *vm,
                                    struct arena *arena)
{
    CLEANUP(faults) struct faults faults = {0};
    struct error err;

    if (vm_decode(json, &record->meta, vm, arena, &err) < 0)
        return (struct obstacle){REASON_INVALID_SPEC, arena_strdup(arena, error_text(&err))};
    vm_validate(vm, &cluster->catalog, &faults);

    CLEANUP(heap) char *text = faults_text(&faults);
    return (struct obstacle){text ? REASON_INVALID_SPEC : REASON_NONE, arena_strdup(arena, text)};
}

/* For claims that are not bound yet. */
static struct obstacle place_target(const struct cluster *cluster, struct copies_observed *seen,
                                    const struct vm *vm, struct arena *arena)
{
    const struct vm_status *status = &seen->vm->status;
    struct disk_pod_spec *pod = &seen->target.spec;

    /* A VM that is to start gets a binder, so the scheduler chooses with all that it knows. */
    if (status->phase == VM_PENDING || status->observed_generation < seen->vm->meta.generation)
        return (struct obstacle){REASON_WAITING_FOR_VOLUME,
                                 "The copy begins once the new volumes are bound where the VM can "
                                 "run. The condition Ready says what that waits for."};

    pod->node = status->node;
    pod->preferred_node = status->last_run ? status->last_run->node : NULL;
    if (pod->node || disk_pod_bind_for_vm(pod, cluster, vm, arena))
        return (struct obstacle){0};
    return (struct obstacle){REASON_COPY_DEFERRED,
                             "No node is known on which the VM could run, so its volumes are "
                             "copied when it is started."};
}

static struct obstacle observe_pods(const struct cluster *cluster, json_object *json,
                                    struct copies_observed *seen, struct arena *arena)
{
    struct vm vm = {0};
    struct obstacle obstacle = decode_valid(cluster, json, seen->vm, &vm, arena);

    if (obstacle.reason)
        return obstacle;
    seen->source.spec = describe_pod(cluster, seen, &vm, true, arena);
    seen->target.spec = describe_pod(cluster, seen, &vm, false, arena);

    const struct pod_record *target_pod = find_pod(cluster, seen->vm, TARGET_PURPOSE, arena);
    const struct awaited_copy awaited = awaited_copy_of(cluster, seen->vm);
    if (awaited.must_bind && !awaited.claim->selected_node && !(target_pod && target_pod->node))
        obstacle = place_target(cluster, seen, &vm, arena);

    seen->source.state = disk_pod_observe(cluster, &seen->source.spec, seen->now, arena);
    seen->target.state = disk_pod_observe(cluster, &seen->target.spec, seen->now, arena);
    return obstacle;
}

struct copies_observed copies_observe(const struct cluster *cluster, const struct vm_record *vm,
                                      int64_t now, struct arena *arena)
{
    CLEANUP(json) json_object *json = packed_json_parse(vm->source);
    struct copies_observed seen = {vm, now};

    seen.obstacle = list_copies(cluster, jget(json, "spec"), &seen, arena);
    if (seen.copy_count > 0)
        seen.obstacle = observe_pods(cluster, json, &seen, arena);
    if (seen.obstacle.reason)
        seen.copy_count = 0;
    if (seen.copy_count > 0)
        return seen;

    seen.leftover = find_pod(cluster, vm, TARGET_PURPOSE, arena);
    if (!seen.leftover)
        seen.leftover = find_pod(cluster, vm, SOURCE_PURPOSE, arena);
    return seen;
}
