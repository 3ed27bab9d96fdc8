#include "api/vm.h"

#include <string.h>

#include "api/group.h"
#include "api/idle_rule.h"
#include "base/buffer.h"
#include "base/text.h"
#include "plan/variable.h"

#define NVIDIA_PREFIX "nvidia.com/"

const struct kube_resource vm_resource = {API_VERSION, "VirtualMachine", "virtualmachines"};
const struct kube_resource virtink_vm_resource = {VIRTINK_GROUP "/v1alpha1", "VirtualMachine",
                                                  "virtualmachines"};

const char *const run_policy_names[] = {"Once",   "Always", "RerunOnFailure",
                                        "Manual", "Halted", NULL};
static const char *const mode_names[] = {"Preferred", "Required", "None", NULL};
static const char *const page_size_names[] = {"1Gi", "2Mi", NULL};
static const char *const disk_type_names[] = {"disk", "cdrom", NULL};

static const struct field anti_affinity_fields[] = {
    {FIELD("group", STRING, struct vm, anti_affinity.group)},
    {FIELD("mode", ENUM, struct vm, anti_affinity.mode), .names = mode_names},
    {FIELD("topologyKey", STRING, struct vm, anti_affinity.topology_key)},
    {0},
};

static const struct field compute_fields[] = {
    {FIELD("cpu", MILLI, struct vm_compute, cpu_milli)},
    {FIELD("memory", BYTES, struct vm_compute, memory)},
    {0},
};

static const struct field resources_fields[] = {
    {FIELD("requests", STRUCT, struct vm, requests), .fields = compute_fields},
    {FIELD("limits", STRUCT, struct vm, limits), .fields = compute_fields},
    {0},
};

static const struct field cpu_fields[] = {
    {FIELD("vcpus", OPTIONAL, struct vm, cpu.vcpus)},
    {FIELD("maxVCPUs", OPTIONAL, struct vm, cpu.max_vcpus)},
    {FIELD("sockets", OPTIONAL, struct vm, cpu.sockets)},
    {FIELD("coresPerSocket", OPTIONAL, struct vm, cpu.cores_per_socket)},
    {FIELD("threadsPerCore", OPTIONAL, struct vm, cpu.threads_per_core)},
    {FIELD("model", STRING, struct vm, cpu.model)},
    {FIELD("allocationRatio", MILLI, struct vm, cpu.ratio_milli)},
    {FIELD("dedicatedCPUPlacement", BOOL, struct vm, cpu.dedicated)},
    {0},
};

static const struct field hugepages_fields[] = {
    {FIELD("pageSize", ENUM, struct vm_hugepages, size), .names = page_size_names},
    {0},
};

static const struct field memory_fields[] = {
    {POINTER_FIELD("hugepages", struct vm, hugepages, hugepages_fields)},
    {FIELD("size", BYTES, struct vm, memory_size)},
    {FIELD("maxSize", BYTES, struct vm, max_memory_size)},
    {0},
};

static const struct field kernel_fields[] = {
    {FIELD("image", STRING, struct vm_kernel, source.image)},
    {FIELD("imagePullPolicy", STRING, struct vm_kernel, source.pull_policy)},
    {FIELD("kernelPath", STRING, struct vm_kernel, path)},
    {FIELD("initrdPath", STRING, struct vm_kernel, initrd_path)},
    {EMBEDDED_FIELDS(struct vm_kernel, options, kernel_option_fields)},
    {0},
};

static const struct field disk_fields[] = {
    {FIELD("name", STRING, struct vm_disk, name)},
    {FIELD("readOnly", BOOL, struct vm_disk, read_only)},
    {FIELD("type", ENUM, struct vm_disk, type), .names = disk_type_names},
    {FIELD("bus", ENUM, struct vm_disk, bus), .names = disk_bus_names},
    {FIELD("bootOrder", OPTIONAL, struct vm_disk, boot_order)},
    {EMBEDDED_FIELDS(struct vm_disk, options, disk_option_fields)},
    {0},
};

static const struct field file_system_fields[] = {
    {FIELD("name", STRING, struct vm_file_system, name)},
    {0},
};

static const char *const on_migration_names[] = {"Block", "Replug", NULL};

static const struct field gpu_fields[] = {
    {FIELD("name", STRING, struct vm_device, name)},
    {FIELD("claimName", STRING, struct vm_device, claim_name)},
    {FIELD("className", STRING, struct vm_device, class_name)},
    {FIELD("count", OPTIONAL, struct vm_device, count)},
    {FIELD("onMigration", ENUM, struct vm_device, on_migration), .names = on_migration_names},
    {FIELD("resourceName", STRING, struct vm_device, resource)},
    {FIELD("resourcePCIAddressEnvVarName", STRING, struct vm_device, variable)},
    {0},
};

static const struct field host_device_fields[] = {
    {FIELD("name", STRING, struct vm_device, name)},
    {FIELD("resourceName", STRING, struct vm_device, resource)},
    {FIELD("resourcePCIAddressEnvVarName", STRING, struct vm_device, variable)},
    {0},
};

static const struct field instance_fields[] = {
    {FIELD("uuid", STRING, struct vm, uuid)},
    {GROUP_FIELD("cpu", cpu_fields)},
    {GROUP_FIELD("memory", memory_fields)},
    {POINTER_FIELD("kernel", struct vm, kernel, kernel_fields)},
    {LIST_FIELD("disks", struct vm, disks, disk_count, disk_fields)},
    {EMBEDDED_FIELDS(struct vm, options, instance_option_fields)},
    {LIST_FIELD("fileSystems", struct vm, file_systems, file_system_count, file_system_fields)},
    {LIST_FIELD("interfaces", struct vm, interfaces, interface_count, vm_interface_fields)},
    {LIST_FIELD("gpus", struct vm, gpus, gpu_count, gpu_fields)},
    {LIST_FIELD("hostDevices", struct vm, host_devices, host_device_count, host_device_fields)},
    {0},
};

const struct field vm_spec_fields[] = {
    {FIELD("runPolicy", ENUM, struct vm, run_policy), .names = run_policy_names},
    {FIELD("evictionStrategy", ENUM, struct vm, eviction_strategy),
     .names = eviction_strategy_names},
    {FIELD("idle", STRUCT, struct vm, idle), .fields = idle_rule_fields},
    {EMBEDDED_FIELDS(struct vm, options, spec_option_fields)},
    {GROUP_FIELD("antiAffinity", anti_affinity_fields)},
    {FIELD("nodeSelector", JSON, struct vm, node_selector)},
    {FIELD("affinity", JSON, struct vm, affinity)},
    {FIELD("tolerations", JSON, struct vm, tolerations)},
    {FIELD("topologySpreadConstraints", JSON, struct vm, topology_spread)},
    {FIELD("imagePullSecrets", JSON, struct vm, image_pull_secrets)},
    {FIELD("dnsPolicy", STRING, struct vm, dns_policy)},
    {FIELD("dnsConfig", JSON, struct vm, dns_config)},
    {FIELD("resources", JSON, struct vm, resources)},
    {GROUP_FIELD("resources", resources_fields)},
    {FIELD("livenessProbe", JSON, struct vm, liveness_probe)},
    {FIELD("readinessProbe", JSON, struct vm, readiness_probe)},
    {FIELD("priorityClassName", STRING, struct vm, priority_class)},
    {FIELD("schedulerName", STRING, struct vm, scheduler)},
    {FIELD("terminationGracePeriodSeconds", INT, struct vm, grace_seconds)},
    {GROUP_FIELD("instance", instance_fields), .required = true},
    {LIST_FIELD("volumes", struct vm, volumes, volume_count, vm_volume_fields)},
    {POINTER_FIELD("stateVolume", struct vm, state_volume.persistent, vm_state_volume_fields),
     TAGGED(struct vm, state_volume.kind, state_volume.kinds_given, VOLUME_PVC)},
    {LIST_FIELD("networks", struct vm, networks, network_count, vm_network_fields)},
    {0},
};

static const struct field metadata_fields[] = {
    {FIELD("labels", JSON, struct vm, labels)},
    {FIELD("annotations", JSON, struct vm, annotations)},
    {0},
};

static const struct field vm_fields[] = {
    {GROUP_FIELD("metadata", metadata_fields)},
    {GROUP_FIELD("spec", vm_spec_fields), .required = true},
    {0},
};

int vm_decode(json_object *json, const struct kube_object *meta, struct vm *vm, struct arena *arena,
              struct error *err)
{
    *vm = (struct vm){
        .meta = meta,
        .anti_affinity = {.group = "default", .topology_key = "kubernetes.io/hostname"},
        .grace_seconds = 30,
    };
    if (fields_decode(json, vm_fields, vm, arena, err) < 0 ||
        idle_rule_check(jget(json, "spec"), &vm->idle, err) < 0)
        return error_code(err);
    vm->spec_hash = vm_spec_hash(jget(json, "spec"), arena);
    vm->fixed_hash = vm_fixed_hash(jget(json, "spec"), vm->spec_hash, arena);
    vm->size_hash = vm_size_hash(jget(json, "spec"), arena);
    vm->identity = vm_identity_of(json, meta, arena);
    return 0;
}

const struct vm_volume *vm_find_volume(const struct vm *vm, const char *name)
{
    for (size_t i = 0; i < vm->volume_count; i++) {
        if (text_equal(vm->volumes[i].name, name))
            return &vm->volumes[i];
    }
    return NULL;
}

const struct vm_network *vm_find_network(const struct vm *vm, const char *name)
{
    for (size_t i = 0; i < vm->network_count; i++) {
        if (text_equal(vm->networks[i].name, name))
            return &vm->networks[i];
    }
    return NULL;
}

size_t vm_all_volume_count(const struct vm *vm)
{
    return vm->volume_count + vm->state_volume.kinds_given;
}

const struct vm_volume *vm_volume_at(const struct vm *vm, size_t index)
{
    return index < vm->volume_count ? &vm->volumes[index] : &vm->state_volume;
}

const char *vm_state_pvc_name(const struct vm *vm)
{
    const struct vm_persistent *persistent = vm_volume_persistent(&vm->state_volume);

    return persistent ? persistent->name : NULL;
}

const char *vm_pvc_name_of(const struct vm *vm, const char *name)
{
    const struct vm_volume *volume = vm_find_volume(vm, name);
    const struct vm_persistent *persistent = volume ? vm_volume_persistent(volume) : NULL;

    return persistent ? persistent->name : NULL;
}

const struct vm_multus *vm_interface_multus(const struct vm *vm,
                                            const struct vm_interface *interface)
{
    const struct vm_network *network = vm_find_network(vm, interface->name);

    return network ? network->multus : NULL;
}

const char *vm_spec_related_keys(json_object *spec, const char *namespace, struct arena *arena)
{
    CLEANUP(arena) struct arena scratch = {0};
    CLEANUP(buffer) struct buffer keys = {0};
    const char *state_claim = jget_str(spec, "stateVolume.claimName");
    struct error ignored; /* vm_decode() reports it. */

    if (!text_empty(state_claim))
        buffer_printf(&keys, "%s/%s ", namespace, state_claim);
    JSON_FOREACH(item, jget(spec, "volumes")) {
        struct vm_volume volume = {0};

        if (fields_decode(item, vm_volume_fields, &volume, &scratch, &ignored) < 0)
            continue;

        const struct vm_persistent *persistent = vm_volume_persistent(&volume);
        if (persistent && !text_empty(persistent->name))
            buffer_printf(&keys, "%s/%s ", namespace, persistent->name);
    }
    JSON_FOREACH(item, jget(spec, "networks")) {
        struct vm_network network = {0};

        if (fields_decode(item, vm_network_fields, &network, &scratch, &ignored) < 0 ||
            !network.multus)
            continue;

        struct attachment_name name = vm_attachment_name(namespace, network.multus, &scratch);
        buffer_printf(&keys, "%s/%s ", name.namespace, name.name);
    }
    return arena_strdup(arena, keys.data);
}

enum disk_bus vm_disk_bus(const struct vm_disk *disk)
{
    return disk->type == DISK_CDROM && disk->bus != BUS_SCSI ? BUS_SATA : disk->bus;
}

int64_t vm_hugepage_mib(const struct vm *vm)
{
    if (!vm->hugepages)
        return 0;
    return vm->hugepages->size == PAGES_2MI ? 2 : 1024;
}

const char *vm_default_gpu_variable(const char *resource, struct arena *arena)
{
    if (!text_starts_with(resource, NVIDIA_PREFIX))
        return NULL;
    return arena_printf(arena, VARIABLE_PREFIX_PCI "_NVIDIA_COM_%s",
                        resource + strlen(NVIDIA_PREFIX));
}
