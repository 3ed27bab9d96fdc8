#include "cluster/vm_record.h"

#include <string.h>

#include "api/group.h"
#include "api/vm_copied_volumes.h"
#include "api/vm_created_volumes.h"
#include "api/vm_pool.h"
#include "base/text.h"
#include "pod/vm_pod.h"

static const struct field policy_fields[] = {
    {FIELD("runPolicy", ENUM, struct vm_record, run_policy), .names = run_policy_names},
    {FIELD("evictionStrategy", ENUM, struct vm_record, eviction_strategy),
     .names = eviction_strategy_names},
    {FIELD("idle", STRUCT, struct vm_record, idle), .fields = idle_rule_fields},
    {0},
};

static const struct packed_json *pack_source(json_object *json, struct arena *arena)
{
    json_object *annotations = jget(json, "metadata.annotations");
    CLEANUP(json) json_object *kept = json_object_new_object();

    /* This annotation repeats the whole spec. */
    if (json_object_is_type(annotations, json_type_object))
        json_object_object_del(annotations, "kubectl.kubernetes.io/last-applied-configuration");

    jset(kept, "metadata",
         JOBJ({"labels", json_object_get(jget(json, "metadata.labels"))},
              {"annotations", json_object_get(annotations)}));
    jset(kept, "spec", json_object_get(jget(json, "spec")));
    if (jget(json, "status.identity"))
        jset(kept, "status", JOBJ({"identity", json_object_get(jget(json, "status.identity"))}));

    /* A VM without a status is about to be read for its first pod, and then to be replaced. */
    return packed_json_new(kept, !jget(json, "status"), arena);
}

static const char *join_claim_names(json_object *gpus, struct arena *arena)
{
    CLEANUP(buffer) struct buffer names = {0};

    JSON_FOREACH(gpu, gpus) {
        if (jget_str(gpu, "claimName"))
            buffer_printf(&names, "%s/", jget_str(gpu, "claimName"));
    }
    return arena_strdup(arena, names.data);
}

static const char *join_written_keys(json_object *spec, const char *namespace, struct arena *arena)
{
    CLEANUP(arena) struct arena scratch = {0};
    CLEANUP(buffer) struct buffer keys = {0};
    const char *state_claim = jget_str(spec, "stateVolume.claimName");
    struct error ignored; /* vm_decode() reports it. */

    if (!text_empty(state_claim))
        buffer_printf(&keys, "%s/%s ", namespace, state_claim);
    JSON_FOREACH(disk, jget(spec, "instance.disks")) {
        json_object *item = jfind(jget(spec, "volumes"), "name", jget_str(disk, "name"));
        bool only_reads = !vm_disk_json_writes(disk, item);
        struct vm_volume volume = {0};

        if (fields_decode(item, vm_volume_fields, &volume, &scratch, &ignored) < 0)
            continue;

        const struct vm_persistent *persistent = vm_volume_persistent(&volume);
        bool is_filled = persistent && persistent->populate && !vm_persistent_is_copied(persistent);
        if (persistent && !text_empty(persistent->name) && (is_filled || !only_reads))
            buffer_printf(&keys, "%s/%s ", namespace, persistent->name);
    }
    return arena_strdup(arena, keys.data);
}

static const char *read_guest_refresh(json_object *annotations, struct arena *arena)
{
    char start[GUEST_MAX_NAME_BYTES + 1];

    text_format(start, sizeof(start), "%s",
                text_or(jas_str(jmember(annotations, ANNOTATION_REFRESH_GUEST)), ""));
    return arena_strdup(arena, text_or(start, NULL));
}

static bool has_hot_volumes(json_object *spec)
{
    JSON_FOREACH(volume, jget(spec, "volumes")) {
        if (vm_volume_json_is_hotpluggable(volume))
            return true;
    }
    return false;
}

/* The status is read field by field, so that one bad field does not lose the running pod. */
static void read_status(json_object *status, struct vm_record *vm)
{
    struct error ignored;

    for (const struct field *field = vm_status_fields; status && field->key; field++) {
        const struct field one[] = {*field, {0}};
        struct vm_status candidate = vm->status;

        if (fields_decode(status, one, &candidate, &vm->meta.arena, &ignored) == 0)
            vm->status = candidate;
    }
}

/* The status cannot name just any pod, which the controller would then control and delete. */
static const char *current_pod_name(const struct vm_record *vm, struct arena *arena)
{
    const char *first = vm_pod_name(vm->meta.name, arena);
    const char *second = vm_pod_other_name(first, arena);

    return vm->status.pod_uid && text_equal(vm->status.pod_name, second) ? second : first;
}

bool vm_record_decode(json_object *json, struct kube_object *object)
{
    struct vm_record *vm = (struct vm_record *)object;
    CLEANUP(arena) struct arena scratch = {0};
    json_object *spec = jget(json, "spec");
    json_object *gpus = jget(spec, "instance.gpus");
    struct error ignored;

    /* An unknown policy neither stops a guest nor hides the fault: vm_decode() reports it. */
    fields_decode(spec, policy_fields, vm, &scratch, &ignored);
    vm->spec_hash = vm_spec_hash(spec, &object->arena);
    vm->fixed_hash = vm_fixed_hash(spec, vm->spec_hash, &object->arena);
    vm->size_hash = vm_size_hash(spec, &object->arena);
    vm->claim_names = join_claim_names(gpus, &object->arena);
    vm->has_devices = jlen(gpus) + jlen(jget(spec, "instance.hostDevices")) > 0;
    vm->related_keys = vm_spec_related_keys(spec, text_or(object->namespace, ""), &object->arena);
    if (vm->related_keys)
        vm->written_keys = join_written_keys(spec, text_or(object->namespace, ""), &object->arena);
    if (vm->related_keys)
        vm->source_keys = vm_spec_source_keys(spec, text_or(object->namespace, ""), &object->arena);
    vm->creates_volumes = vm->related_keys && vm_spec_creates_volumes(spec);
    vm->has_ssh_keys = jlen(jget(spec, "sshKeys")) > 0;
    vm->replugs_gpus = jfind(jget(spec, "instance.gpus"), "onMigration", "Replug");
    vm->guest_refresh = read_guest_refresh(jget(json, "metadata.annotations"), &object->arena);
    vm->has_hot_volumes = has_hot_volumes(spec);
    vm->has_liveness_probe = jget(spec, "livenessProbe");
    vm->requires_anti_affinity = text_equal(jget_str(spec, "antiAffinity.mode"), "Required");
    vm->restricts_nodes = vm->requires_anti_affinity || vm->related_keys || jlen(gpus) > 1 ||
                          jget(spec, "nodeSelector") || jget(spec, "affinity") ||
                          text_equal(jget_str(spec, "architecture"), "arm64");
    read_status(jget(json, "status"), vm);
    vm->pod_name = arena_strdup(&object->arena, current_pod_name(vm, &scratch));
    vm->migration_blocker = vm_spec_migration_blocker(spec, &object->arena);
    vm->identity_write = identity_next_write(json, object, &object->arena);
    vm->finish_note = arena_strdup(
        &object->arena, jas_str(jmember(jget(json, "metadata.annotations"), ANNOTATION_FINISHED)));
    vm->pool_revision = pool_annotation(json, ANNOTATION_POOL_REVISION, &object->arena);
    vm->inheritance = inheritance_of_vm(jget(json, "metadata"), &object->arena);
    vm->source = pack_source(json, &object->arena);
    return true;
}

bool vm_record_has_several_claims(const struct vm_record *vm)
{
    return vm->claim_names && strchr(vm->claim_names, '/') != strrchr(vm->claim_names, '/');
}

void vm_record_claims(const struct vm_record *vm, struct string_list *names)
{
    string_list_split(names, text_or(vm->claim_names, ""), "/");
    string_list_sort(names);
}

void vm_record_claim_keys(const struct vm_record *vm, struct string_list *keys)
{
    CLEANUP(string_list) struct string_list names = {0};

    vm_record_claims(vm, &names);
    for (size_t i = 0; i < names.len; i++)
        string_list_adopt(keys, kube_key(vm->meta.namespace, names.items[i]));
}

bool vm_record_claims_misplaced(const struct vm_record *vm)
{
    enum reason reason = vm_ready_reason(&vm->status);

    return !vm->meta.deleting &&
           (reason == REASON_CLAIMS_ON_DIFFERENT_NODES || reason == REASON_CLAIM_ON_WRONG_NODE);
}
