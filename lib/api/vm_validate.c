#include "api/vm_validate.h"

#include <string.h>

#include "api/group.h"
#include "api/vm_privilege.h"
#include "api/vm_size.h"
#include "base/quantity.h"
#include "base/text.h"
#include "kube/names.h"
#include "plan/address.h"
#include "plan/variable.h"

#define DISKS "spec.instance.disks"
#define INTERFACES "spec.instance.interfaces"
#define GPUS "spec.instance.gpus"
#define HOST_DEVICES "spec.instance.hostDevices"
#define VOLUMES "spec.volumes"
#define NETWORKS "spec.networks"

enum {
    MAX_GRACE_SECONDS = 86400,
    MAX_RESOURCE_UNITS = 1000000
};

struct path {
    char text[96];
};

/* A list whose entries begin with their name. */
struct named_list {
    const char *path;
    const void *entries;
    size_t len;
    size_t entry_size;
};

#define NAMED_LIST(path, entries, len) ((struct named_list){path, entries, len, sizeof(*(entries))})

static struct path entry_path(const char *list, size_t index, const char *field)
{
    struct path path;

    text_format(path.text, sizeof(path.text), "%s[%zu]%s", list, index, field);
    return path;
}

static const char *name_at(struct named_list list, size_t index)
{
    return *(const char *const *)((const char *)list.entries + index * list.entry_size);
}

/* The first index with that name, or the list's length. */
static size_t find_name(struct named_list list, const char *name)
{
    size_t index = 0;

    while (index < list.len && !text_equal(name_at(list, index), name))
        index++;
    return index;
}

static void check_names(struct named_list list, size_t limit, struct faults *faults)
{
    if (list.len > limit)
        faults_add(faults, list.path, "may have at most %zu entries", limit);

    for (size_t i = 0; i < MIN(list.len, limit); i++) {
        const char *name = name_at(list, i);
        struct path path = entry_path(list.path, i, ".name");

        if (text_empty(name))
            faults_add(faults, path.text, "must not be empty");
        else if (!kube_is_dns_label(name))
            faults_add(faults, path.text,
                       "\"%s\" must be at most 63 lower-case letters, digits and hyphens", name);
        else if (find_name(list, name) != i)
            faults_add(faults, path.text, "duplicate name \"%s\"", name);
    }
}

static void check_matched(struct named_list list, struct named_list other, struct faults *faults)
{
    for (size_t i = 0; i < list.len; i++) {
        if (!text_empty(name_at(list, i)) && find_name(other, name_at(list, i)) == other.len)
            faults_add(faults, entry_path(list.path, i, ".name").text, "\"%s\" has no match in %s",
                       name_at(list, i), other.path);
    }
}

static void check_pair(struct named_list a, struct named_list b, size_t limit,
                       struct faults *faults)
{
    check_names(a, limit, faults);
    check_names(b, limit, faults);
    if (a.len <= limit && b.len <= limit) {
        check_matched(a, b, faults);
        check_matched(b, a, faults);
    }
}

static void validate_storage(const struct vm *vm, struct faults *faults)
{
    size_t cloud_inits = 0;

    check_pair(NAMED_LIST(DISKS, vm->disks, vm->disk_count),
               NAMED_LIST(VOLUMES, vm->volumes, vm->volume_count), PLAN_MAX_DISKS, faults);

    for (size_t i = 0; i < vm->volume_count; i++) {
        const struct vm_volume *volume = &vm->volumes[i];

        if (!volume->container_disk == !volume->cloud_init)
            faults_add(faults, entry_path(VOLUMES, i, "").text,
                       "must have exactly one of containerDisk and cloudInit");
        if (volume->container_disk && text_empty(volume->container_disk->image))
            faults_add(faults, entry_path(VOLUMES, i, ".containerDisk.image").text,
                       "must not be empty");
        if (volume->cloud_init && ++cloud_inits > 1)
            faults_add(faults, entry_path(VOLUMES, i, ".cloudInit").text,
                       "a guest reads only one cloudInit volume");
    }
    if (vm->kernel && text_empty(vm->kernel->source.image))
        faults_add(faults, "spec.instance.kernel.image", "must not be empty");
}

static void validate_interface(const struct vm_interface *interface, size_t index,
                               struct faults *faults)
{
    struct subnet subnet;
    struct mac mac;
    struct error err;

    if (interface->bridge && interface->masquerade)
        faults_add(faults, entry_path(INTERFACES, index, "").text,
                   "may have only one of bridge and masquerade");
    if (!text_empty(interface->mac) && mac_parse(interface->mac, &mac, &err) < 0)
        faults_add(faults, entry_path(INTERFACES, index, ".mac").text, "%s", err.message);
    if (interface->masquerade &&
        subnet_parse(vm_masquerade_cidr(interface->masquerade), &subnet, &err) < 0)
        faults_add(faults, entry_path(INTERFACES, index, ".masquerade.cidr").text, "%s",
                   err.message);
}

static void validate_network(const struct vm *vm, struct faults *faults)
{
    size_t pod_networks = 0;

    check_pair(NAMED_LIST(INTERFACES, vm->interfaces, vm->interface_count),
               NAMED_LIST(NETWORKS, vm->networks, vm->network_count), PLAN_MAX_INTERFACES, faults);

    for (size_t i = 0; i < vm->interface_count; i++)
        validate_interface(&vm->interfaces[i], i, faults);
    for (size_t i = 0; i < vm->network_count; i++) {
        if (!vm->networks[i].pod)
            faults_add(faults, entry_path(NETWORKS, i, ".pod").text, "is required");
        else if (++pod_networks > 1)
            faults_add(faults, entry_path(NETWORKS, i, ".pod").text, "a pod has only one network");
    }
}

static bool check_resource(const char *resource, const char *list, size_t index,
                           struct faults *faults)
{
    struct path path = entry_path(list, index, ".resourceName");

    if (text_empty(resource))
        faults_add(faults, path.text, "must not be empty");
    else if (!kube_is_extended_resource(resource))
        faults_add(faults, path.text, "\"%s\" is not a resource such as vendor.com/model",
                   resource);
    else if (is_slot_resource(resource))
        faults_add(faults, path.text, "is a slot, not a device; use className");
    else
        return true;
    return false;
}

static void validate_raw_gpu(const struct vm_device *gpu, size_t index,
                             const struct gpu_catalog *catalog, struct faults *faults)
{
    CLEANUP(arena) struct arena arena = {0};

    if (!check_resource(gpu->resource, GPUS, index, faults) || !text_empty(gpu->variable) ||
        vm_default_gpu_variable(gpu->resource, &arena) ||
        gpu_catalog_owner(catalog, gpu->resource) ||
        text_equal(gpu->resource, RESOURCE_EMULATED_GPU))
        return;
    faults_add(faults, entry_path(GPUS, index, ".resourcePCIAddressEnvVarName").text,
               "is required for %s; by convention it is %s", gpu->resource,
               variable_for_resource(VARIABLE_PREFIX_PCI, gpu->resource, &arena));
}

static void validate_gpu(const struct vm *vm, size_t index, const struct gpu_catalog *catalog,
                         struct faults *faults)
{
    const struct vm_device *gpu = &vm->gpus[index];

    if (!!gpu->claim_name + !!gpu->class_name + !!gpu->resource != 1)
        faults_add(faults, entry_path(GPUS, index, "").text,
                   "must have exactly one of claimName, className and resourceName");
    else if (gpu->resource)
        validate_raw_gpu(gpu, index, catalog, faults);

    if (gpu->variable && !gpu->resource)
        faults_add(faults, entry_path(GPUS, index, ".resourcePCIAddressEnvVarName").text,
                   "goes only with resourceName");
    if (gpu->count.set && !gpu->class_name)
        faults_add(faults, entry_path(GPUS, index, ".count").text, "goes only with className");
    if (gpu->count.set && (gpu->count.value < 1 || gpu->count.value > PLAN_MAX_GPUS))
        faults_add(faults, entry_path(GPUS, index, ".count").text, "must be from 1 to %d",
                   PLAN_MAX_GPUS);

    for (size_t earlier = 0; gpu->claim_name && earlier < index; earlier++) {
        if (text_equal(vm->gpus[earlier].claim_name, gpu->claim_name))
            faults_add(faults, entry_path(GPUS, index, ".claimName").text,
                       "\"%s\" is named twice; one entry takes all its GPUs", gpu->claim_name);
    }
}

static void validate_devices(const struct vm *vm, const struct gpu_catalog *catalog,
                             struct faults *faults)
{
    check_names(NAMED_LIST(GPUS, vm->gpus, vm->gpu_count), PLAN_MAX_GPUS, faults);
    check_names(NAMED_LIST(HOST_DEVICES, vm->host_devices, vm->host_device_count),
                PLAN_MAX_HOST_DEVICES, faults);

    for (size_t i = 0; i < MIN(vm->gpu_count, PLAN_MAX_GPUS); i++)
        validate_gpu(vm, i, catalog, faults);
    for (size_t i = 0; i < vm->host_device_count; i++)
        check_resource(vm->host_devices[i].resource, HOST_DEVICES, i, faults);
}

static bool is_unit_count(struct quantity quantity)
{
    struct error ignored;
    int64_t milli = 0;

    return quantity_milli_value(quantity, &milli, &ignored) == 0 && milli % 1000 == 0 &&
           milli >= 0 && milli / 1000 <= MAX_RESOURCE_UNITS;
}

/* Devices are added to these amounts, so they must be counts, and the same on both sides. */
static void validate_extended_resources(json_object *resources, const char *side,
                                        struct faults *faults)
{
    json_object *amounts = jget(resources, side);

    if (!json_object_is_type(amounts, json_type_object))
        return;

    json_object_object_foreach(amounts, name, amount) {
        CLEANUP(heap) char *path = xasprintf("spec.resources.%s[%s]", side, name);
        json_object *limit_json = jmember(jget(resources, "limits"), name);
        struct quantity quantity;
        struct quantity limit;
        struct error err;

        if (quantity_from_json(amount, &quantity, &err) < 0)
            faults_add(faults, path, "%s", err.message);
        else if (!kube_is_extended_resource(name))
            continue;
        else if (!is_unit_count(quantity))
            faults_add(faults, path, "must be a whole number from 0 to %d", MAX_RESOURCE_UNITS);
        else if (quantity_from_json(limit_json, &limit, &err) == 0 && limit.nanos != quantity.nanos)
            faults_add(faults, path, "must equal the limit");
    }
}

void vm_validate(const struct vm *vm, const struct gpu_catalog *catalog, struct faults *faults)
{
    CLEANUP(json) json_object *resources = json_from_text(vm->resources);

    vm_validate_size(vm, faults);
    validate_storage(vm, faults);
    validate_network(vm, faults);
    validate_devices(vm, catalog, faults);
    validate_extended_resources(resources, "requests", faults);
    validate_extended_resources(resources, "limits", faults);
    vm_validate_privilege(vm, faults);

    if (vm->grace_seconds < 0 || vm->grace_seconds > MAX_GRACE_SECONDS)
        faults_add(faults, "spec.terminationGracePeriodSeconds", "must be from 0 to %d",
                   MAX_GRACE_SECONDS);
}
