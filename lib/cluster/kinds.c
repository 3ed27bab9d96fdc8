#include "cluster/kinds.h"

#include "api/gpu_usage.h"
#include "api/group.h"
#include "base/text.h"
#include "cluster/allocations.h"
#include "cluster/enforcement.h"
#include "cluster/snapshots.h"
#include "kube/watch_table.h"
#include "pod/holder_pod.h"
#include "pod/parts.h"
#include "pod/vm_pod.h"

#define ADMISSION_API "admissionregistration.k8s.io/v1"
#define RESOURCE(...) (&(const struct kube_resource){__VA_ARGS__})

/* VirtualMachines */

static void index_vm_pod(const struct kube_object *object, struct string_list *values)
{
    const struct vm_record *vm = (const struct vm_record *)object;
    CLEANUP(arena) struct arena arena = {0};
    const char *other = vm_pod_other_name(vm->pod_name, &arena);

    string_list_adopt(values, kube_key(object->namespace, vm->pod_name));

    /* A start waits for both names to be free. A VM that just runs is spared the second entry. */
    if (vm->status.migration || !vm->status.pod_uid)
        string_list_adopt(values, kube_key(object->namespace, other));
}

static void index_vm_claims(const struct kube_object *object, struct string_list *values)
{
    vm_record_claim_keys((const struct vm_record *)object, values);
}

static void index_vm_related(const struct kube_object *object, struct string_list *values)
{
    const struct vm_record *vm = (const struct vm_record *)object;
    const struct vm_suspension *suspension = vm->status.suspension;

    string_list_split(values, text_or(vm->related_keys, ""), " ");

    /* A saved guest keeps its disks, even while an edit has taken them out of the spec. */
    for (size_t i = 0; suspension && i < suspension->volume_count; i++) {
        CLEANUP(heap)
        char *key = kube_key(object->namespace, text_or(suspension->volumes[i].claim_name, ""));

        if (!string_list_contains(values, key))
            string_list_add(values, key);
    }
}

static void index_vm_written(const struct kube_object *object, struct string_list *values)
{
    string_list_split(values, text_or(((const struct vm_record *)object)->written_keys, ""), " ");
}

static void index_vm_sources(const struct kube_object *object, struct string_list *values)
{
    string_list_split(values, text_or(((const struct vm_record *)object)->source_keys, ""), " ");
}

static void index_vm_node(const struct kube_object *object, struct string_list *values)
{
    const struct vm_record *vm = (const struct vm_record *)object;

    if (vm->status.node)
        string_list_add(values, vm->status.node);
}

static void index_vm_state(const struct kube_object *object, struct string_list *values)
{
    const struct vm_record *vm = (const struct vm_record *)object;
    bool is_pinned =
        vm->claim_names && (vm->status.phase == VM_PENDING || vm->status.phase == VM_SCHEDULING);

    if (vm->has_devices && !vm->status.started_at)
        string_list_add(values, VM_UNSTARTED);
    if (is_pinned)
        string_list_add(values, VM_PINNED);
    if (is_pinned && vm->requires_anti_affinity)
        string_list_adopt(values, kube_key(object->namespace, VM_PINNED_WITH_ANTI_AFFINITY));
    if (!object->deleting && vm_ready_reason(&vm->status) == REASON_WAITING_FOR_CLAIM)
        string_list_add(values, VM_WAITS_FOR_CLAIM);
    if (vm_ready_reason(&vm->status) == REASON_OUTSIDE_LIMIT_RANGE)
        string_list_adopt(values, kube_key(object->namespace, VM_OUTSIDE_LIMIT_RANGE));
    if (migration_is_active(vm->status.migration))
        string_list_add(values, VM_MIGRATING);
    if (vm_record_claims_misplaced(vm))
        string_list_add(values, VM_CLAIMS_MISPLACED);
}

/* The controller sets a powerAction itself only in the write that ends a run. */
static bool vm_is_asked_anew(const struct kube_change *change)
{
    const struct vm_status *before = &((const struct vm_record *)change->before)->status;
    const struct vm_status *after = &((const struct vm_record *)change->after)->status;
    bool has_new_action =
        after->power_action != POWER_NONE && after->power_action != before->power_action;

    return kube_generation_changed(change) ||
           (has_new_action && text_equal(before->pod_uid, after->pod_uid));
}

const struct kube_kind vm_kind = {
    .resource = &vm_resource,
    .has_crd = true,
    .essential_status = "status.migration",
    .is_request = vm_is_asked_anew,
    .cache.record_size = sizeof(struct vm_record),
    .cache.decode = vm_record_decode,
    .cache.shape = vm_shape,
    .cache.indexers = {[VMS_BY_POD_KEY] = index_vm_pod,
                       [VMS_BY_CLAIM_KEY] = index_vm_claims,
                       [VMS_BY_NODE] = index_vm_node,
                       [VMS_BY_WRITTEN_KEY] = index_vm_written,
                       [VMS_BY_SOURCE_KEY] = index_vm_sources,
                       [VMS_BY_STATE] = index_vm_state,
                       [VMS_BY_RELATED_KEY] = index_vm_related},
};

/* Pods */

static void index_pod_node(const struct kube_object *object, struct string_list *values)
{
    const char *node = pod_record_counted_on((const struct pod_record *)object);

    if (node)
        string_list_add(values, node);
}

static void index_pod_name_prefix(const struct kube_object *object, struct string_list *values)
{
    const struct pod_record *pod = (const struct pod_record *)object;

    if (pod->name_prefix)
        string_list_add(values, pod->name_prefix);
}

static void index_pod_disks(const struct kube_object *object, struct string_list *values)
{
    const struct pod_record *pod = (const struct pod_record *)object;

    for (size_t i = 0; !pod->ended && i < pod->disk_count; i++)
        string_list_adopt(values, kube_key(object->namespace, pod->disks[i].claim_name));
}

static void index_pod_usage_page(const struct kube_object *object, struct string_list *values)
{
    if (pod_has_allocation((const struct pod_record *)object))
        string_list_adopt(values, gpu_usage_key_for(object));
}

static void index_pod_protection(const struct kube_object *object, struct string_list *values)
{
    const struct pod_record *pod = (const struct pod_record *)object;

    if (pod->protected_for)
        string_list_add(values, pod->protected_for);
}

static void index_disk_pod_owner(const struct kube_object *object, struct string_list *values)
{
    if (((const struct pod_record *)object)->is_disk_pod && object->owner.uid)
        string_list_add(values, object->owner.uid);
}

static void index_pod_group(const struct kube_object *object, struct string_list *values)
{
    const struct pod_record *pod = (const struct pod_record *)object;

    if (!pod->group || !pod->node || pod->ended)
        return;
    string_list_adopt(values, kube_key(object->namespace, pod->group));
    string_list_add(values, pod->node);
}

static void index_pod_charge(const struct kube_object *object, struct string_list *values)
{
    const struct pod_record *pod = (const struct pod_record *)object;
    bool has_slots = resource_counts_get(pod->requests, RESOURCE_ALL_SLOTS) > 0;

    if (has_slots && !pod->ended && !object->deleting)
        kube_index_namespace(object, values);
}

const struct kube_kind pod_kind = {
    .resource = &pod_resource,
    .cache.record_size = sizeof(struct pod_record),
    .cache.decode = pod_record_decode,
    .cache.shape_by_name = pod_record_shape,
    .cache.indexers = {[PODS_BY_NODE] = index_pod_node,
                       [PODS_BY_NAME_PREFIX] = index_pod_name_prefix,
                       [PODS_BY_DISK] = index_pod_disks,
                       [PODS_BY_USAGE_PAGE] = index_pod_usage_page,
                       [PODS_PROTECTED_FOR] = index_pod_protection,
                       [DISK_PODS_BY_OWNER] = index_disk_pod_owner,
                       [PODS_IN_GROUPS] = index_pod_group,
                       [PODS_CHARGED_TO] = index_pod_charge},
};

/* GPUClaims, and their turns */

static bool decode_claim(json_object *json, struct kube_object *object)
{
    gpu_claim_decode(json, (struct gpu_claim *)object);
    return true;
}

static void index_claim_class(const struct kube_object *object, struct string_list *values)
{
    string_list_add(values, ((const struct gpu_claim *)object)->class_name);
}

static void index_claim_usage_page(const struct kube_object *object, struct string_list *values)
{
    if (allocation_of_claim((const struct gpu_claim *)object).count > 0)
        string_list_adopt(values, gpu_usage_key_for(object));
}

static void index_claim_pod(const struct kube_object *object, struct string_list *values)
{
    const struct gpu_claim *claim = (const struct gpu_claim *)object;

    if (claim->status.attached.pod_uid)
        string_list_add(values, claim->status.attached.pod_uid);
    if (claim->status.second_hold && claim->status.second_hold->pod_uid)
        string_list_add(values, claim->status.second_hold->pod_uid);
}

static void index_claim_saving(const struct kube_object *object, struct string_list *values)
{
    const struct gpu_claim *claim = (const struct gpu_claim *)object;

    if (claim->status.saving.node && gpu_claim_is_waiting(claim))
        string_list_add(values, claim->class_name);
}

static void index_claim_node(const struct kube_object *object, struct string_list *values)
{
    const struct gpu_claim *claim = (const struct gpu_claim *)object;

    if (claim->status.node)
        string_list_add(values, claim->status.node);
}

static void index_claim_lost(const struct kube_object *object, struct string_list *values)
{
    const struct gpu_claim *claim = (const struct gpu_claim *)object;

    if ((claim->status.bound_at && gpu_claim_is_waiting(claim)) || gpu_claim_has_devices(claim))
        kube_index_namespace(object, values);
}

static void index_claim_released(const struct kube_object *object, struct string_list *values)
{
    if (((const struct gpu_claim *)object)->status.phase == CLAIM_RELEASED)
        string_list_add(values, ANY_NODE);
}

static void index_claim_name_prefix(const struct kube_object *object, struct string_list *values)
{
    CLEANUP(arena) struct arena arena = {0};

    string_list_adopt(values, kube_key(object->namespace, holder_name_prefix(object, &arena)));
}

static void index_claim_seeking(const struct kube_object *object, struct string_list *values)
{
    const struct gpu_claim *claim = (const struct gpu_claim *)object;

    if (!gpu_claim_is_waiting(claim))
        return;
    string_list_add(values, ANY_NODE);
    if (gpu_claim_pinned_node(claim))
        string_list_add(values, gpu_claim_pinned_node(claim));
}

const struct kube_kind claim_kind = {
    .resource = &gpu_claim_resource,
    .has_crd = true,
    .essential_status = "status.attachedTo status.attachedTo.podUID status.resourceClaim",
    .is_request = kube_generation_changed,
    .cache.record_size = sizeof(struct gpu_claim),
    .cache.decode = decode_claim,
    .cache.indexers = {[CLAIMS_BY_CLASS] = index_claim_class,
                       [CLAIMS_BY_NAMESPACE] = kube_index_namespace,
                       [CLAIMS_BY_USAGE_PAGE] = index_claim_usage_page,
                       [CLAIMS_BY_ATTACHED_POD] = index_claim_pod,
                       [CLAIMS_SAVING] = index_claim_saving,
                       [CLAIMS_HOLDING_ON] = index_claim_node,
                       [CLAIMS_LOST_IN] = index_claim_lost,
                       [CLAIMS_RELEASED] = index_claim_released,
                       [CLAIMS_BY_NAME_PREFIX] = index_claim_name_prefix,
                       [CLAIMS_SEEKING] = index_claim_seeking},
};

const struct kube_kind turn_record_kind = {.cache.record_size = sizeof(struct turn_record)};

/* GPUClasses and nodes */

static bool decode_class(json_object *json, struct kube_object *object)
{
    gpu_class_decode(json, (struct gpu_class *)object);
    return true;
}

const struct kube_kind class_kind = {
    .resource = &gpu_class_resource,
    .has_crd = true,
    .is_request = kube_generation_changed,
    .cluster_scoped = true,
    .cache = {sizeof(struct gpu_class), decode_class},
};

const struct kube_kind node_kind = {
    .resource = RESOURCE("v1", "Node", "nodes"),
    .cluster_scoped = true,
    .cache = {sizeof(struct node_record), node_record_decode, .shape = node_record_shape},
};

/* Other people's objects that a VM can name */

#define RELATED_DECODER(name, kind)                                  \
    static bool name(json_object *json, struct kube_object *object)  \
    {                                                                \
        return related_decode(kind, json, (struct related *)object); \
    }

RELATED_DECODER(decode_volume_claim, RELATED_VOLUME_CLAIM)
RELATED_DECODER(decode_volume, RELATED_VOLUME)
RELATED_DECODER(decode_data_volume, RELATED_DATA_VOLUME)
RELATED_DECODER(decode_attachment, RELATED_ATTACHMENT)

#define RELATED(kind, decoder, ...)                                                  \
    [kind] = {&related_resources[kind], .cache.record_size = sizeof(struct related), \
              .cache.decode = (decoder), __VA_ARGS__}

const struct kube_kind related_kinds[RELATED_KIND_COUNT] = {
    RELATED(RELATED_VOLUME_CLAIM, decode_volume_claim,
            .cache.indexers = {[COPIES_BY_SNAPSHOT] = index_copy_by_snapshot}),
    RELATED(RELATED_VOLUME, decode_volume, .cluster_scoped = true),
    RELATED(RELATED_DATA_VOLUME, decode_data_volume, .is_optional = true),
    RELATED(RELATED_ATTACHMENT, decode_attachment, .is_optional = true),
};

/* A namespace's rules for pods */

static bool keep_list(struct kube_object *object, json_object *list)
{
    struct text_record *record = (struct text_record *)object;

    record->text = arena_strdup(&object->arena, list ? json_text(list) : "[]");
    return true;
}

static bool decode_limit_range(json_object *json, struct kube_object *object)
{
    return keep_list(object, jget(json, "spec.limits"));
}

static bool any_change(const struct kube_change *change)
{
    (void)change;
    return true;
}

const struct kube_kind limit_range_kind = {
    .is_remedy = any_change,
    .resource = RESOURCE("v1", "LimitRange", "limitranges"),
    .cache = {sizeof(struct text_record),
              decode_limit_range,
              {[BY_NAMESPACE] = kube_index_namespace}},
};

/* Any quota may refuse a pod, so all are cached. Only GPU budgets are in BY_NAMESPACE. */
struct any_quota {
    struct quota_record budget;
    uint64_t limits; /* A hash of status.hard, which is what the API server enforces. */
};

static bool decode_quota(json_object *json, struct kube_object *object)
{
    ((struct any_quota *)object)->limits = text_hash(json_text(jget(json, "status.hard")));
    quota_record_decode(json, object);
    return true;
}

static void index_budget(const struct kube_object *object, struct string_list *values)
{
    if (((const struct quota_record *)object)->hard.len > 0)
        kube_index_namespace(object, values);
}

static void index_quota_on_limits(const struct kube_object *object, struct string_list *values)
{
    const bool *counts = ((const struct quota_record *)object)->counts_limit;

    if (counts[COMPUTE_CPU] || counts[COMPUTE_MEMORY] || counts[COMPUTE_STORAGE])
        kube_index_namespace(object, values);
}

static bool quota_may_allow_more(const struct kube_change *change)
{
    const struct any_quota *before = (const struct any_quota *)change->before;
    const struct any_quota *after = (const struct any_quota *)change->after;

    return before && (!after || before->limits != after->limits);
}

const struct kube_kind quota_kind = {
    .is_remedy = quota_may_allow_more,
    .resource = RESOURCE("v1", "ResourceQuota", "resourcequotas"),
    .cache = {sizeof(struct any_quota),
              decode_quota,
              {[BY_NAMESPACE] = index_budget, [QUOTAS_ON_LIMITS_IN] = index_quota_on_limits}},
};

/* The webhook configuration, and the policies with their bindings */

static bool decode_webhooks(json_object *json, struct kube_object *object)
{
    return keep_list(object, jget(json, "webhooks"));
}

static bool decode_validations(json_object *json, struct kube_object *object)
{
    return keep_list(object, jget(json, "spec.validations"));
}

const struct kube_kind webhook_configuration_kind = {
    .resource =
        RESOURCE(ADMISSION_API, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations"),
    .cluster_scoped = true,
    .field_selector = "metadata.name=" WEBHOOK_CONFIGURATION_NAME,
    .cache = {sizeof(struct text_record), decode_webhooks},
};

const struct kube_kind policy_kind = {
    .resource = RESOURCE(ADMISSION_API, "ValidatingAdmissionPolicy", "validatingadmissionpolicies"),
    .cluster_scoped = true,
    .label_selector = POLICY_SELECTOR,
    .cache = {sizeof(struct text_record), decode_validations},
};

const struct kube_kind policy_binding_kind = {
    .resource = RESOURCE(ADMISSION_API, "ValidatingAdmissionPolicyBinding",
                         "validatingadmissionpolicybindings"),
    .cluster_scoped = true,
    .label_selector = POLICY_SELECTOR,
    .cache = {sizeof(struct text_record), decode_validations},
};
