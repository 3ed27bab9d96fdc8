#include "controller/pool/update.h"

#include "base/text.h"

static void remove_dropped_keys(json_object *map, json_object *applied_keys)
{
    JSON_FOREACH(key, applied_keys) {
        if (jas_str(key) && !jmember(map, jas_str(key)))
            json_object_object_add(map, jas_str(key), NULL);
    }
}

static json_object *metadata_patch(const struct kube_object *object, json_object *wanted,
                                   json_object *applied)
{
    static const char *const parts[] = {"labels", "annotations", "ownerReferences"};
    json_object *patch = kube_guarded_patch(object);
    json_object *metadata = jget(patch, "metadata");

    for (size_t i = 0; i < ARRAY_LEN(parts); i++)
        jset(metadata, parts[i], json_object_get(jmember(jget(wanted, "metadata"), parts[i])));
    remove_dropped_keys(jget(metadata, "labels"), jget(applied, "labels"));
    remove_dropped_keys(jget(metadata, "annotations"), jget(applied, "annotations"));
    return patch;
}

/* VMs */

static json_object *applied_note_of(json_object *object)
{
    json_object *annotations = jget(object, "metadata.annotations");

    return json_from_text(jas_str(jmember(annotations, ANNOTATION_POOL_APPLIED)));
}

static void copy_member(json_object *to, json_object *from, const char *key)
{
    jset(to, key, json_object_get(jmember(from, key)));
}

static void keep_identity(const struct vm_record *vm, json_object *current, json_object *wanted)
{
    CLEANUP(arena) struct arena arena = {0};
    json_object *instance = jget(wanted, "spec.instance");

    json_object_object_del(jget(wanted, "metadata.annotations"),
                           vm_identity_key(vm_identity_owner(&vm->meta, &arena), &arena));
    copy_member(instance, jget(current, "spec.instance"), "uuid");
    if (!jget(instance, "machineType"))
        copy_member(instance, jget(current, "spec.instance"), "machineType");

    JSON_FOREACH(interface, jget(instance, "interfaces")) {
        json_object *old =
            jfind(jget(current, "spec.instance.interfaces"), "name", jget_str(interface, "name"));

        copy_member(interface, old, "mac");
    }
}

static bool list_has(json_object *list, const char *text)
{
    JSON_FOREACH(item, list) {
        if (text_equal(jas_str(item), text))
            return true;
    }
    return false;
}

static void keep_plugged_volumes(json_object *current, json_object *wanted, json_object *applied)
{
    JSON_FOREACH(volume, jget(current, "volumes")) {
        const char *name = jget_str(volume, "name");
        json_object *disk = jfind(jget(current, "instance.disks"), "name", name);

        if (!vm_volume_json_is_hotpluggable(volume) ||
            list_has(jget(applied, "hotpluggable"), name) ||
            jfind(jget(wanted, "volumes"), "name", name))
            continue;
        jappend(jensure_array(wanted, "volumes"), json_object_get(volume));
        jappend(jensure_array(jget(wanted, "instance"), "disks"), json_object_get(disk));
    }
}

/* `kubectl davit stop` turns the policy Always into Halted, and leaves any other as it is. The note
 * remembers such a stop while the template itself is Halted. */
static void keep_power(const struct vm_record *vm, json_object *wanted, json_object *applied)
{
    const char *last = jget_str(applied, "runPolicy");
    const char *next = jget_str(wanted, "spec.runPolicy");
    bool was_halted = vm->run_policy == RUN_HALTED &&
                      (!text_equal(last, "Halted") || jget_bool(applied, "stopped"));
    enum run_policy kept = vm->run_policy;

    if (!text_equal(last, next) && !was_halted) {
        if (!vm->status.kept_off || !text_equal(next, "Always"))
            return;
        kept = RUN_HALTED;
    }
    jset(jget(wanted, "spec"), "runPolicy", jstr(run_policy_names[kept]));
    if (!was_halted)
        return;

    CLEANUP(json) json_object *note = applied_note_of(wanted);
    jset(note, "stopped", jbool(true));
    jset(jget(wanted, "metadata.annotations"), ANNOTATION_POOL_APPLIED, jstr(json_text(note)));
}

json_object *pool_vm_patch(const struct vm_record *vm, json_object *wanted)
{
    CLEANUP(json) json_object *current = packed_json_parse(vm->source);
    CLEANUP(json) json_object *applied = applied_note_of(current);

    keep_identity(vm, current, wanted);
    keep_plugged_volumes(jget(current, "spec"), jget(wanted, "spec"), applied);
    keep_power(vm, wanted, applied);

    json_object *patch = metadata_patch(&vm->meta, wanted, applied);
    jset(patch, "spec", json_merge_diff(jget(current, "spec"), jget(wanted, "spec")));
    return patch;
}

/* Claims */

json_object *pool_claim_patch(const struct gpu_claim *claim, json_object *wanted)
{
    static const char *const fixed_fields[] = {"className", "count", "selectors", "matchAttribute"};
    CLEANUP(json) json_object *applied = json_from_text(claim->pool_applied);
    CLEANUP(json) json_object *current = fields_encode(gpu_claim_spec_fields, claim);
    json_object *spec = jget(wanted, "spec");
    json_object *patch = metadata_patch(&claim->meta, wanted, applied);

    for (size_t i = 0; i < ARRAY_LEN(fixed_fields); i++) {
        json_object_object_del(spec, fixed_fields[i]);
        copy_member(spec, current, fixed_fields[i]);
    }
    jset(patch, "spec", json_merge_diff(current, spec));
    return patch;
}
