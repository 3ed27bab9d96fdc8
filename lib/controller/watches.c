#include "controller/watches.h"

#include "api/gpu_claim.h"
#include "api/group.h"
#include "base/text.h"
#include "controller/allocation.h"
#include "controller/line_keeper.h"
#include "controller/pod_record.h"
#include "controller/vm_record.h"
#include "kube/metrics.h"
#include "pod/holder_pod.h"

/* A class's totals follow a burst of changes with one write. */
enum {
    TOTALS_DELAY_MS = 250
};

void kind_enqueue(struct kind *kind, const char *key)
{
    if (kind->controller->active && kind->informer && !text_equal(key, kind->muted_key))
        workqueue_add(kind->queue, key);
}

/* Whatever changes them may change the line too. */
static void enqueue_totals(struct controller *controller, const char *class)
{
    line_keeper_plan_soon(controller->line);
    if (controller->active)
        workqueue_add_after(controller->classes.queue, class, TOTALS_DELAY_MS);
}

void kind_enqueue_all(struct kind *kind, const struct map *records)
{
    MAP_FOREACH(entry, records)
        kind_enqueue(kind, entry->key);
}

static void enqueue_indexed(struct kind *kind, int index, const char *value)
{
    kind_enqueue_all(kind, kube_cache_by_index(kind->cache, index, value));
}

static void enqueue_all_totals(struct controller *controller)
{
    MAP_FOREACH(entry, kube_cache_all(controller->classes.cache))
        enqueue_totals(controller, entry->key);
}

void enqueue_claims_on(struct controller *controller, const char *node)
{
    MAP_FOREACH(entry, kube_cache_by_index(controller->pods.cache, PODS_BY_NODE, node)) {
        const struct pod_record *pod = entry->value;
        if (pod->stem)
            enqueue_indexed(&controller->claims, CLAIMS_BY_STEM, pod->stem);
    }
    enqueue_indexed(&controller->claims, CLAIMS_SEEKING, node);
}

void enqueue_vms_naming(struct controller *controller, const char *key)
{
    const struct map *vms = kube_cache_by_index(controller->vms.cache, VMS_BY_RELATED_KEY, key);

    kind_enqueue_all(&controller->vms, vms);
    if (vms)
        line_keeper_plan_soon(controller->line);
}

/* The webhook configuration, and the policies with their bindings */

static void enqueue_enforcement(struct controller *controller)
{
    kind_enqueue_all(&controller->webhooks, kube_cache_all(controller->webhooks.cache));
    kind_enqueue_all(&controller->policies, kube_cache_all(controller->policies.cache));
}

static bool keep_list(struct kube_object *object, json_object *list)
{
    ((struct text_record *)object)->text =
        arena_strdup(&object->arena, list ? json_text(list) : "[]");
    return true;
}

static bool decode_enforcement(json_object *json, struct kube_object *object)
{
    json_object *webhooks = jget(json, "webhooks");

    return keep_list(object, webhooks ? webhooks : jget(json, "spec.validations"));
}

static void on_enforcement_change(const struct kube_change *change, void *userdata)
{
    (void)change;
    enqueue_enforcement(userdata);
    enqueue_all_totals(userdata);
}

const struct kube_cache_type enforcement_cache_type = {
    .record_size = sizeof(struct text_record),
    .decode = decode_enforcement,
    .on_change = on_enforcement_change,
};

/* LimitRanges. A pod that one refuses is tried again by the clock. */

static bool decode_limit_range(json_object *json, struct kube_object *object)
{
    return keep_list(object, jget(json, "spec.limits"));
}

const struct kube_cache_type limit_range_cache_type = {
    .record_size = sizeof(struct text_record),
    .decode = decode_limit_range,
    .indexers = {[BY_NAMESPACE] = kube_index_namespace},
};

/* VirtualMachines */

static void index_vm_pod(const struct kube_object *object, struct string_list *values)
{
    const struct vm_record *vm = (const struct vm_record *)object;

    string_list_adopt(values, kube_key(object->namespace, vm->pod_name));
}

static void index_vm_claims(const struct kube_object *object, struct string_list *values)
{
    CLEANUP(string_list) struct string_list names = {0};

    vm_record_claims((const struct vm_record *)object, &names);
    for (size_t i = 0; i < names.len; i++)
        string_list_adopt(values, kube_key(object->namespace, names.items[i]));
}

static void index_vm_related(const struct kube_object *object, struct string_list *values)
{
    string_list_split(values, text_or(((const struct vm_record *)object)->related_keys, ""), " ");
}

static bool is_stranded(const struct vm_record *vm)
{
    enum reason reason = vm_ready_reason(&vm->status);

    return !vm->meta.deleting &&
           (reason == REASON_CLAIMS_ON_DIFFERENT_NODES || reason == REASON_CLAIM_ON_WRONG_NODE);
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
    if (is_pinned && vm->keeps_apart)
        string_list_add(values, VM_ALOOF);
    if (is_stranded(vm))
        string_list_add(values, VM_STRANDED);
}

static void time_start(const struct controller *controller, const struct vm_record *vm)
{
    static struct metric duration = METRIC(HISTOGRAM, "davit_vm_start_duration_seconds",
                                           "From a VM pod's creation until its guest runs.");
    const struct pod_record *pod =
        kube_cache_find(controller->pods.cache, vm->meta.namespace, vm->pod_name);

    if (pod && controller->active)
        metric_observe(&duration, NULL,
                       (double)MAX(vm->status.started_at - pod->meta.created_at, 0));
}

/* A released claim queues again for a VM that is trying to start. */
static void enqueue_claims_of(struct controller *controller, const struct vm_record *vm)
{
    CLEANUP(string_list) struct string_list keys = {0};

    index_vm_claims(&vm->meta, &keys);
    for (size_t i = 0; i < keys.len; i++)
        kind_enqueue(&controller->claims, keys.items[i]);
}

static void on_vm_change(const struct kube_change *change, void *userdata)
{
    struct controller *controller = userdata;
    const struct vm_record *vm = (const struct vm_record *)change->latest;
    const struct vm_record *before = (const struct vm_record *)change->before;

    if (before && !before->status.started_at && vm->status.started_at)
        time_start(controller, vm);
    if (vm->status.phase == VM_PENDING)
        enqueue_claims_of(controller, vm);
    if (is_stranded(vm) || (before && is_stranded(before)))
        line_keeper_plan_soon(controller->line);
    if (!change->after || !vm->status.pod_uid)
        kube_object_free(map_remove(&controller->departed, vm->meta.key));
    if (change->after)
        kind_enqueue(&controller->vms, vm->meta.key);
}

const struct kube_cache_type vm_cache_type = {
    .record_size = sizeof(struct vm_record),
    .decode = vm_record_decode,
    .indexers = {[VMS_BY_POD_KEY] = index_vm_pod,
                 [VMS_BY_CLAIM_KEY] = index_vm_claims,
                 [VMS_BY_STATE] = index_vm_state,
                 [VMS_BY_RELATED_KEY] = index_vm_related},
    .on_change = on_vm_change,
};

/* Pods */

/* Where a pod has a claim on extended resources: a node, NO_NODE, or NULL for nowhere. */
static const char *counted_on(const struct pod_record *pod)
{
    if (!pod || pod->ended || (pod->gated && !pod->stem) || pod->requests.len == 0)
        return NULL;
    if (!pod->node && pod->meta.deleting)
        return NULL;
    return pod->node ? pod->node : NO_NODE;
}

static void index_pod_node(const struct kube_object *object, struct string_list *values)
{
    const char *node = counted_on((const struct pod_record *)object);

    if (node)
        string_list_add(values, node);
}

static void index_pod_stem(const struct kube_object *object, struct string_list *values)
{
    const struct pod_record *pod = (const struct pod_record *)object;

    if (pod->stem)
        string_list_add(values, pod->stem);
}

static void index_pod_disks(const struct kube_object *object, struct string_list *values)
{
    const struct pod_record *pod = (const struct pod_record *)object;

    for (size_t i = 0; !pod->ended && i < pod->disk_count; i++)
        string_list_adopt(values, kube_key(object->namespace, pod->disks[i].claim_name));
}

static void index_pod_charge(const struct kube_object *object, struct string_list *values)
{
    const struct pod_record *pod = (const struct pod_record *)object;

    if (!pod->ended && !object->deleting && amounts_count(pod->requests, RESOURCE_ALL_SLOTS) > 0)
        kube_index_namespace(object, values);
}

static void recount_pod(struct controller *controller, const struct pod_record *pod)
{
    const char *node = counted_on(pod);
    bool concerns_node = false;
    bool lacks_slots = false;

    for (size_t i = 0; node && i < pod->requests.len; i++)
        concerns_node |= text_starts_with(pod->requests.items[i].resource, SLOT_PREFIX);

    for (size_t i = 0; node && i < controller->catalog.len; i++) {
        const struct gpu_class *class = controller->catalog.classes[i];
        int64_t gpus = amounts_count(pod->requests, class->resource);
        int64_t slots = amounts_count(pod->requests, class->slot_resource);

        if (gpus + slots > 0)
            enqueue_totals(controller, class->meta.key);
        lacks_slots |= gpus > slots;
    }

    if (node && pod->node && (concerns_node || lacks_slots || pod->holds))
        kind_enqueue(&controller->nodes, pod->node);
    else if (lacks_slots && !pod->holds)
        kind_enqueue_all(&controller->nodes, kube_cache_all(controller->nodes.cache));
}

/* The pod is gone before its VM's next pass, which needs to know how it ended. */
static void remember_departure(struct controller *controller, const struct pod_record *pod)
{
    MAP_FOREACH(entry, kube_cache_by_index(controller->vms.cache, VMS_BY_POD_KEY, pod->meta.key)) {
        const struct vm_record *vm = entry->value;

        if (text_equal(vm->status.pod_uid, pod->meta.uid))
            kube_object_free(map_put(&controller->departed, entry->key, pod_record_ending(pod)));
    }
}

static const char *occupied_node(const struct pod_record *pod)
{
    return pod && !pod->ended ? pod->node : NULL;
}

static void on_pod_change(const struct kube_change *change, void *userdata)
{
    struct controller *controller = userdata;
    const struct pod_record *before = (const struct pod_record *)change->before;
    const struct pod_record *after = (const struct pod_record *)change->after;
    const struct pod_record *pod = (const struct pod_record *)change->latest;

    if (!after && change->source == KUBE_CHANGE_WATCHED)
        remember_departure(controller, pod);
    if (controller->active)
        allocation_log_pod(before, after);

    enqueue_indexed(&controller->vms, VMS_BY_POD_KEY, pod->meta.key);
    for (size_t i = 0; i < pod->disk_count; i++) {
        CLEANUP(heap) char *key = kube_key(pod->meta.namespace, pod->disks[i].claim_name);
        enqueue_indexed(&controller->vms, VMS_BY_RELATED_KEY, key);
    }
    if (pod->stem) {
        enqueue_indexed(&controller->claims, CLAIMS_BY_STEM, pod->stem);
        line_keeper_plan_soon(controller->line);
    }
    if (pod->group && !text_equal(occupied_node(before), occupied_node(after))) {
        enqueue_indexed(&controller->vms, VMS_BY_STATE, VM_ALOOF);
        line_keeper_plan_soon(controller->line);
    }
    if (!after || after->ended)
        enqueue_indexed(&controller->claims, CLAIMS_BY_ATTACHED_POD, pod->meta.uid);

    if (!counted_on(before) != !counted_on(after) ||
        !text_equal(counted_on(before), counted_on(after))) {
        recount_pod(controller, before);
        recount_pod(controller, after);
    } else if (before && after && after->stem && before->meta.deleting != after->meta.deleting) {
        recount_pod(controller, after);
    }
}

const struct kube_cache_type pod_cache_type = {
    .record_size = sizeof(struct pod_record),
    .decode = pod_record_decode,
    .indexers = {[PODS_BY_NODE] = index_pod_node,
                 [PODS_BY_STEM] = index_pod_stem,
                 [PODS_BY_DISK] = index_pod_disks,
                 [PODS_CHARGED_TO] = index_pod_charge},
    .on_change = on_pod_change,
    .shape = pod_record_shape,
};

/* GPUClaims */

static bool decode_claim(json_object *json, struct kube_object *object)
{
    gpu_claim_decode(json, (struct gpu_claim *)object);
    return true;
}

static void index_claim_class(const struct kube_object *object, struct string_list *values)
{
    string_list_add(values, ((const struct gpu_claim *)object)->class_name);
}

static void index_claim_pod(const struct kube_object *object, struct string_list *values)
{
    const struct gpu_claim *claim = (const struct gpu_claim *)object;

    if (claim->status.attached.pod_uid)
        string_list_add(values, claim->status.attached.pod_uid);
}

static void index_claim_stem(const struct kube_object *object, struct string_list *values)
{
    CLEANUP(arena) struct arena arena = {0};

    string_list_adopt(values, kube_key(object->namespace, holder_stem(object, &arena)));
}

static void index_claim_seeking(const struct kube_object *object, struct string_list *values)
{
    const struct gpu_claim *claim = (const struct gpu_claim *)object;

    if (!gpu_claim_seeks(claim))
        return;
    string_list_add(values, ANY_NODE);
    if (gpu_claim_place(claim))
        string_list_add(values, gpu_claim_place(claim));
}

static void on_claim_change(const struct kube_change *change, void *userdata)
{
    struct controller *controller = userdata;
    const struct gpu_claim *claim = (const struct gpu_claim *)change->latest;
    const struct gpu_claim *before = (const struct gpu_claim *)change->before;

    if (controller->active)
        allocation_log_claim(before, (const struct gpu_claim *)change->after);
    kind_enqueue(&controller->claims, claim->meta.key);
    enqueue_indexed(&controller->vms, VMS_BY_CLAIM_KEY, claim->meta.key);
    enqueue_totals(controller, claim->class_name);
    if (claim->status.node)
        kind_enqueue(&controller->nodes, claim->status.node);
    if (before && before->status.node)
        kind_enqueue(&controller->nodes, before->status.node);
}

const struct kube_cache_type claim_cache_type = {
    .record_size = sizeof(struct gpu_claim),
    .decode = decode_claim,
    .indexers = {[CLAIMS_BY_CLASS] = index_claim_class,
                 [CLAIMS_BY_ATTACHED_POD] = index_claim_pod,
                 [CLAIMS_BY_STEM] = index_claim_stem,
                 [CLAIMS_SEEKING] = index_claim_seeking},
    .on_change = on_claim_change,
};

/* GPUClasses */

static bool decode_class(json_object *json, struct kube_object *object)
{
    gpu_class_decode(json, (struct gpu_class *)object);
    return true;
}

static void rebuild_catalog(struct controller *controller)
{
    const struct map *classes = kube_cache_all(controller->classes.cache);
    struct gpu_catalog *catalog = &controller->catalog;

    catalog->classes = xrealloc(catalog->classes, classes->len * sizeof(struct gpu_class *));
    catalog->len = 0;
    MAP_FOREACH(entry, classes)
        catalog->classes[catalog->len++] = entry->value;
}

static void on_class_change(const struct kube_change *change, void *userdata)
{
    struct controller *controller = userdata;

    if (controller->settings.gpu_enabled)
        rebuild_catalog(controller);

    /* A deletion timestamp raises the generation too. */
    if (change->before && change->after &&
        change->before->generation == change->after->generation) {
        kind_enqueue(&controller->classes, change->after->key);
        return;
    }

    /* Which class manages a resource may have changed, so this concerns the others' users too. */
    kind_enqueue_all(&controller->classes, kube_cache_all(controller->classes.cache));
    kind_enqueue_all(&controller->nodes, kube_cache_all(controller->nodes.cache));
    kind_enqueue_all(&controller->claims, kube_cache_all(controller->claims.cache));
    enqueue_indexed(&controller->vms, VMS_BY_STATE, VM_UNSTARTED);
    line_keeper_plan_soon(controller->line);
    enqueue_enforcement(controller);
}

const struct kube_cache_type class_cache_type = {
    .record_size = sizeof(struct gpu_class),
    .decode = decode_class,
    .on_change = on_class_change,
};

/* Nodes */

static bool decode_node(json_object *json, struct kube_object *object)
{
    struct node_record *node = (struct node_record *)object;

    node->allocatable = amounts_from_list(jget(json, "status.allocatable"), &object->arena);
    if (node->allocatable.len > 0)
        node->traits = node_traits_decode(json, &object->arena);
    return true;
}

static void on_node_change(const struct kube_change *change, void *userdata)
{
    struct controller *controller = userdata;
    const struct node_record *before = (const struct node_record *)change->before;
    const struct node_record *after = (const struct node_record *)change->after;

    bool same_traits = before && after && before->traits.digest == after->traits.digest;

    /* A heartbeat. */
    if (same_traits && amounts_equal(before->allocatable, after->allocatable))
        return;

    if (!same_traits)
        enqueue_indexed(&controller->vms, VMS_BY_STATE, VM_PINNED);
    kind_enqueue(&controller->nodes, change->latest->key);
    enqueue_all_totals(controller);
}

const struct kube_cache_type node_cache_type = {
    .record_size = sizeof(struct node_record),
    .decode = decode_node,
    .on_change = on_node_change,
    .shape = JSON_SHAPE(KEEP_OF("metadata", JSON_SHAPE(KEEP_IDENTITY, KEEP("labels"))),
                        KEEP("spec"), KEEP_OF("status", JSON_SHAPE(KEEP("allocatable")))),
};
