#include "api/gpu_class.h"

#include <inttypes.h>
#include <string.h>

#include "api/group.h"
#include "api/idle_rule.h"
#include "base/names.h"
#include "base/quantity.h"
#include "base/text.h"

enum {
    DEFAULT_SAVE_UP_SECONDS = 12 * 3600
};

const struct kube_resource gpu_class_resource = {API_VERSION, "GPUClass", "gpuclasses"};

const struct field gpu_class_status_fields[] = {
    {FIELD("observedGeneration", INT, struct gpu_class_status, observed_generation)},
    {FIELD("capacity", INT, struct gpu_class_status, capacity), .required = true},
    {FIELD("held", INT, struct gpu_class_status, held), .required = true},
    {FIELD("inUse", INT, struct gpu_class_status, in_use), .required = true},
    {FIELD("free", INT, struct gpu_class_status, free), .required = true},
    {FIELD("maxFreePerNode", INT, struct gpu_class_status, max_free_per_node), .required = true},
    {FIELD("waiting", INT, struct gpu_class_status, waiting), .required = true},
    {FIELD("savingUpOn", STRING, struct gpu_class_status, saving_node)},
    {CONDITIONS_FIELD(struct gpu_class_status)},
    {0},
};

static const char *const placement_names[] = {"Pack", "Spread", NULL};
static const char *const on_cordon_names[] = {"Move", "Stay", NULL};

static const struct field per_gpu_fields[] = {
    {FIELD("cpu", MILLI, struct gpu_class, per_gpu[SHARE_CPU])},
    {FIELD("memory", BYTES, struct gpu_class, per_gpu[SHARE_MEMORY])},
    {0},
};

const struct field gpu_class_spec_fields[] = {
    {FIELD("resourceName", STRING, struct gpu_class, resource)},
    {FIELD("deviceClassName", STRING, struct gpu_class, device_class)},
    {FIELD("resourcePCIAddressEnvVarName", STRING, struct gpu_class, variable)},
    {FIELD("tolerations", JSON, struct gpu_class, tolerations)},
    {FIELD("mode", ENUM, struct gpu_class, mode), .names = gpu_mode_names},
    {FIELD("placement", ENUM, struct gpu_class, placement), .names = placement_names},
    {FIELD("onCordon", ENUM, struct gpu_class, on_cordon), .names = on_cordon_names},
    {FIELD("maxIdle", DURATION, struct gpu_class, max_idle)},
    {FIELD("idle", STRUCT, struct gpu_class, idle), .fields = idle_rule_fields},
    {FIELD("maxCount", OPTIONAL, struct gpu_class, max_count)},
    {FIELD("memoryOverhead", BYTES, struct gpu_class, memory_overhead)},
    {FIELD("cpuAllocationRatio", MILLI, struct gpu_class, cpu_ratio_milli)},
    {GROUP_FIELD("perGPU", per_gpu_fields)},
    {FIELD("priorityClassName", STRING, struct gpu_class, priority_class)},
    {FIELD("saveUpAfter", DURATION, struct gpu_class, save_up_after)},
    {0},
};

static struct fault find_share_fault(const struct gpu_class *class)
{
    const struct optional cpu = class->per_gpu[SHARE_CPU];
    const struct optional memory = class->per_gpu[SHARE_MEMORY];

    if (cpu.set && (cpu.value < 100 || cpu.value > INT64_C(1024) * 1000))
        return (struct fault){"spec.perGPU.cpu", "must be from 100m to 1024"};
    if (memory.set && (memory.value < 64 * MIB || memory.value > 16384 * GIB))
        return (struct fault){"spec.perGPU.memory", "must be from 64Mi to 16Ti"};
    if (class->priority_class && !kube_is_subdomain(class->priority_class))
        return (struct fault){"spec.priorityClassName", "must be the name of a PriorityClass"};
    if (text_equal(class->priority_class, HOLDER_PRIORITY_CLASS) ||
        text_starts_with(class->priority_class, "system-"))
        return (struct fault){"spec.priorityClassName", "is reserved"};
    return (struct fault){0};
}

static struct fault find_dra_fault(const struct gpu_class *class)
{
    if (!kube_is_subdomain(class->device_class))
        return (struct fault){"spec.deviceClassName",
                              "must be a DeviceClass's name, such as vfio.gpu.nvidia.com"};
    if (class->variable)
        return (struct fault){"spec.resourcePCIAddressEnvVarName", "goes only with resourceName"};
    return (struct fault){0};
}

static struct fault find_source_fault(const struct gpu_class *class)
{
    if (!class->resource == !class->device_class)
        return (struct fault){"spec", "must have exactly one of resourceName and deviceClassName"};
    if (class->device_class)
        return find_dra_fault(class);
    if (!kube_is_extended_resource(class->resource))
        return (struct fault){"spec.resourceName",
                              "must be an extended resource such as nvidia.com/GH100_H100_PCIE"};
    if (is_slot_resource(class->resource) || is_launcher_resource(class->resource))
        return (struct fault){"spec.resourceName", "is not a GPU"};
    return (struct fault){0};
}

static struct fault find_fault(const struct gpu_class *class)
{
    if (strlen(class->meta.name) > KUBE_LABEL_MAX)
        return (struct fault){"metadata.name", "must have at most 63 characters"};
    if (find_source_fault(class).message)
        return find_source_fault(class);
    if (class->memory_overhead.value < 0 || class->memory_overhead.value > 1024 * GIB)
        return (struct fault){"spec.memoryOverhead", "must be from 0 to 1Ti"};
    if (class->cpu_ratio_milli.set && class->cpu_ratio_milli.value < 1000)
        return (struct fault){"spec.cpuAllocationRatio", "must be at least 1"};
    return find_share_fault(class);
}

void gpu_class_decode(json_object *json, struct gpu_class *class)
{
    struct arena *arena = &class->meta.arena;
    struct error err;

    class->slot_resource = arena_printf(arena, SLOT_PREFIX "%s", class->meta.name);
    class->save_up_after = DEFAULT_SAVE_UP_SECONDS;
    if (fields_decode(jget(json, "spec"), gpu_class_spec_fields, class, arena, &err) < 0) {
        error_prepend(&err, "spec");
        class->fault = fault_from_error(&err, arena);
    } else if (idle_rule_check(jget(json, "spec"), &class->idle, &err) < 0) {
        class->fault = fault_from_error(&err, arena);
    } else {
        class->fault = find_fault(class);
    }
    if (class->device_class)
        class->resource = arena_printf(arena, DEVICE_CLASS_PREFIX "%s", class->device_class);

    fields_decode_readable(jget(json, "status"), gpu_class_status_fields, &class->status, arena);
}

bool gpu_class_is_dra(const struct gpu_class *class)
{
    return class && class->device_class;
}

/* The name decides, because a pod is built before its cards are allocated. */
bool gpu_resource_is_emulated(const char *resource)
{
    static const char domain[] = "." API_GROUP;

    if (!text_starts_with(resource, DEVICE_CLASS_PREFIX))
        return text_equal(resource, RESOURCE_EMULATED_GPU);
    return strstr(resource, "emulated") &&
           text_equal(resource + strlen(resource) - strlen(domain), domain);
}

struct share gpu_class_share(const struct gpu_class *class, int64_t count)
{
    struct share share = {0};

    /* A pod may ask for more GPUs than exist, and the product must not overflow. */
    for (size_t i = 0; !class->fault.message && i < SHARE_RESOURCE_COUNT; i++)
        share.of[i] = class->per_gpu[i].value * MIN(count, 1024);
    return share;
}

bool gpu_class_has_share(const struct gpu_class *class)
{
    return !share_is_empty(gpu_class_share(class, 1));
}

const struct gpu_class *gpu_catalog_find(const struct gpu_catalog *catalog, const char *name)
{
    for (size_t i = 0; i < catalog->len; i++) {
        if (text_equal(catalog->classes[i]->meta.name, name))
            return catalog->classes[i];
    }
    return NULL;
}

/* Whether `a` rather than `b` manages a resource that both name. The older class wins. Creation
 * times are whole seconds, so on a tie the class that is already in service wins. */
static bool outranks(const struct gpu_class *a, const struct gpu_class *b)
{
    bool a_serves = kube_object_has_finalizer(&a->meta, FINALIZER_CLASS);
    bool b_serves = kube_object_has_finalizer(&b->meta, FINALIZER_CLASS);

    if (a->meta.created_at != b->meta.created_at)
        return a->meta.created_at < b->meta.created_at;
    if (a_serves != b_serves)
        return a_serves;
    return strcmp(a->meta.name, b->meta.name) < 0;
}

const struct gpu_class *gpu_catalog_owner(const struct gpu_catalog *catalog, const char *resource)
{
    const struct gpu_class *owner = NULL;

    for (size_t i = 0; i < catalog->len; i++) {
        const struct gpu_class *class = catalog->classes[i];

        if (!class->fault.message && text_equal(class->resource, resource) &&
            (!owner || outranks(class, owner)))
            owner = class;
    }
    return owner;
}

struct obstacle gpu_catalog_check_order(const struct gpu_catalog *catalog, const char *name,
                                        int64_t count, struct arena *arena)
{
    const struct gpu_class *class = gpu_catalog_find(catalog, name);

    if (!class)
        return (struct obstacle){REASON_CLASS_NOT_FOUND,
                                 arena_printf(arena, "There is no GPUClass \"%s\".", name)};
    if (class->fault.message)
        return (struct obstacle){REASON_CLASS_INVALID,
                                 arena_printf(arena, "GPUClass \"%s\" is invalid: %s: %s", name,
                                              class->fault.path, class->fault.message)};

    const struct gpu_class *owner = gpu_catalog_owner(catalog, class->resource);
    if (owner != class)
        return (struct obstacle){
            REASON_CLASS_CONFLICT,
            arena_printf(arena, "GPUClass \"%s\" names %s, which GPUClass \"%s\" manages already.",
                         name, text_or(class->device_class, class->resource), owner->meta.name)};
    if (class->meta.deleting)
        return (struct obstacle){REASON_CLASS_DELETING,
                                 arena_printf(arena, "GPUClass \"%s\" is being deleted.", name)};
    if (class->max_count.set && count > class->max_count.value)
        return (struct obstacle){
            REASON_COUNT_TOO_LARGE,
            arena_printf(arena,
                         "%" PRId64 " GPUs were ordered; GPUClass \"%s\" allows %" PRId64 ".",
                         count, name, class->max_count.value)};
    return (struct obstacle){0};
}
