#include "controller/volume/reconcile.h"

#include "base/clock.h"
#include "cluster/cluster.h"
#include "cluster/snapshots.h"
#include "cluster/storage_classes.h"
#include "cluster/volume_copies.h"
#include "controller/common/vm_condition.h"
#include "controller/volume/decide.h"

#define VOLUME_CLAIM_KIND (&related_kinds[RELATED_VOLUME_CLAIM])

/* A VM that has lost its last `create` may still have a status to clear. */
static bool is_concerned(const struct vm_record *vm)
{
    if (!vm || vm->meta.deleting)
        return false;
    return vm->creates_volumes || vm->status.used_claim_count > 0 ||
           conditions_find(vm->status.conditions, VM_CONDITION_VOLUME_PENDING);
}

static bool change_is_of_concern(const struct kube_change *change)
{
    return is_concerned((const struct vm_record *)change->after);
}

static void vms_naming_claim(const struct kube_change *change, const struct kube_keys *keys,
                             const void *userdata)
{
    const struct cluster *cluster = userdata;

    MAP_FOREACH(entry, kube_cache_by_index(cluster->vms, VMS_BY_RELATED_KEY, change->latest->key)) {
        if (is_concerned(entry->value))
            kube_keys_add(keys, entry->key);
    }
}

static void vms_with_created_volumes(const struct kube_change *change, const struct kube_keys *keys,
                                     const void *userdata)
{
    const struct cluster *cluster = userdata;

    (void)change;
    MAP_FOREACH(entry, kube_cache_all(cluster->vms)) {
        if (is_concerned(entry->value))
            kube_keys_add(keys, entry->key);
    }
}

static void vms_copying_snapshot(const struct kube_change *change, const struct kube_keys *keys,
                                 const void *userdata)
{
    const struct cluster *cluster = userdata;

    kube_keys_add_all(keys,
                      kube_cache_by_index(cluster->vms, VMS_BY_SOURCE_KEY, change->latest->key));
}

static const struct kube_watch volume_watches[] = {
    {KUBE_FOR, &vm_kind, .filter = change_is_of_concern},
    {KUBE_WATCHES, VOLUME_CLAIM_KIND, vms_naming_claim},
    {KUBE_WATCHES, &storage_class_kind, vms_with_created_volumes},
    {KUBE_WATCHES, &snapshot_kind, vms_copying_snapshot},
    {0},
};

static struct volume_observed observe_volume(const struct cluster *cluster, const char *namespace,
                                             const struct created_volume *wanted,
                                             struct arena *arena)
{
    struct volume_observed volume = {
        .wanted = wanted,
        .claim =
            kube_cache_find(cluster->related[RELATED_VOLUME_CLAIM], namespace, wanted->claim_name),
    };

    if (volume.claim)
        volume.waits_for_consumer =
            storage_class_waits_for_consumer(cluster->caches, volume.claim->storage_class);
    else
        volume.class_fault = storage_class_check(cluster->caches, wanted->claim_name,
                                                 wanted->template.storage_class, arena);
    return volume;
}

static void observe_snapshot(const struct cluster *cluster, const char *namespace,
                             struct copied_volumes copied, struct volume_observed *volume,
                             struct arena *arena)
{
    const struct copied_volume *copy = copied_volumes_find(copied, volume->wanted->claim_name);

    if (volume->claim || !copy || !copy->snapshot)
        return;

    const struct copy_source source = copy_source_of(cluster, namespace, copy, arena);
    volume->awaits_source = source.obstacle.reason;
    volume->volume_snapshot = source.volume_snapshot;
}

static struct volumes_observed observe(const struct kube_reconcile *reconcile,
                                       const struct vm_record *vm, json_object *spec,
                                       struct arena *arena)
{
    const struct cluster *cluster = reconcile->userdata;
    const struct created_volumes wanted = vm_created_volumes(spec, arena);
    const struct copied_volumes copied = vm_copied_volumes(spec, arena);
    struct volume_observed *volumes = arena_alloc(arena, wanted.len, sizeof(*volumes));

    for (size_t i = 0; i < wanted.len; i++) {
        volumes[i] = observe_volume(cluster, vm->meta.namespace, &wanted.items[i], arena);
        observe_snapshot(cluster, vm->meta.namespace, copied, &volumes[i], arena);
    }
    return (struct volumes_observed){
        .status = &vm->status,
        .volumes = volumes,
        .len = wanted.len,
        .now = clock_wall_seconds(),
        .slow_start_seconds = cluster->settings.slow_start_ms / SECOND_MS,
        .refusal = reconcile->refusal ? reconcile->refusal : reconcile->setback.message,
    };
}

static void create_claim(struct kube_reconcile *reconcile, const struct vm_record *vm,
                         const struct volume_observed *volume)
{
    const struct created_volume *wanted = volume->wanted;
    CLEANUP(json)
    json_object *claim = volume_claim_build_for_vm(&wanted->template, vm->meta.namespace,
                                                   wanted->claim_name, vm->meta.name);

    if (volume->volume_snapshot) {
        jset(jget(claim, "metadata"), "annotations", JOBJ({ANNOTATION_COPIED, jstr("true")}));
        jset(jget(claim, "spec"), "dataSource",
             JOBJ({"apiGroup", jstr("snapshot.storage.k8s.io")}, {"kind", jstr("VolumeSnapshot")},
                  {"name", jstr(volume->volume_snapshot)}));
    }
    kube_reconcile_create_one_of_many(reconcile, VOLUME_CLAIM_KIND, claim);
}

/* The patch is guarded, so it cannot lower a request that someone has just raised. */
static void grow_claim(struct kube_reconcile *reconcile, const struct volume_observed *volume)
{
    const struct quantity_text size = volume_size_text(volume->wanted->template.size.value);
    CLEANUP(json) json_object *patch = kube_guarded_patch(&volume->claim->meta);

    jset(patch, "spec",
         JOBJ({"resources", JOBJ({"requests", JOBJ({"storage", jstr(size.text)})})}));
    kube_reconcile_patch(reconcile, VOLUME_CLAIM_KIND, &volume->claim->meta, NULL, patch);
}

static void update_status(struct kube_reconcile *reconcile, const struct vm_record *vm,
                          const struct volume_decision *decision)
{
    const struct vm_condition_update update = {
        .vm = vm,
        .after = &decision->status,
        .type = VM_CONDITION_VOLUME_PENDING,
        .normal_reason = REASON_VOLUME_GROWING,
        .look_again_at = decision->look_again_at,
    };

    vm_condition_write(reconcile, &update);
}

static void reconcile_volumes(struct kube_reconcile *reconcile)
{
    const struct vm_record *vm = kube_reconcile_object(reconcile);

    if (!is_concerned(vm)) {
        kube_reconcile_done(reconcile, 0);
        return;
    }

    CLEANUP(arena) struct arena arena = {0};
    CLEANUP(json) json_object *json = packed_json_parse(vm->source);
    const struct volumes_observed seen = observe(reconcile, vm, jget(json, "spec"), &arena);
    const struct volume_decision decision = volumes_decide(&seen, &arena);

    switch (decision.action) {
    case VOLUME_UPDATE_STATUS:
        update_status(reconcile, vm, &decision);
        break;
    case VOLUME_CREATE_CLAIM:
        create_claim(reconcile, vm, decision.volume);
        break;
    case VOLUME_GROW_CLAIM:
        grow_claim(reconcile, decision.volume);
        break;
    }
}

const struct kube_reconciler volume_reconciler = {"volume", volume_watches, reconcile_volumes};
