#include "api/vm.h"

#include <inttypes.h>
#include <string.h>

#include "api/group.h"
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
    {FIELD("sockets", OPTIONAL, struct vm, cpu.sockets)},
    {FIELD("coresPerSocket", OPTIONAL, struct vm, cpu.cores_per_socket)},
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
    {0},
};

static const struct field kernel_fields[] = {
    {FIELD("image", STRING, struct vm_kernel, source.image)},
    {FIELD("imagePullPolicy", STRING, struct vm_kernel, source.pull_policy)},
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

static const struct field user_fields[] = {
    {LIST_FIELD("ports", struct vm_user, ports, port_count, plan_port_fields)},
    {0},
};

static const struct field masquerade_fields[] = {
    {FIELD("cidr", STRING, struct vm_masquerade, cidr)},
    {0},
};

static const struct field interface_fields[] = {
    {FIELD("name", STRING, struct vm_interface, name)},
    {FIELD("mac", STRING, struct vm_interface, mac)},
    {FIELD("bridge", JSON, struct vm_interface, bridge)},
    {POINTER_FIELD("masquerade", struct vm_interface, masquerade, masquerade_fields)},
    {POINTER_FIELD("user", struct vm_interface, user, user_fields)},
    {FIELD("sriov", JSON, struct vm_interface, sriov)},
    {FIELD("vdpa", JSON, struct vm_interface, vdpa)},
    {FIELD("vhostUser", JSON, struct vm_interface, vhost_user)},
    {EMBEDDED_FIELDS(struct vm_interface, options, interface_option_fields)},
    {0},
};

static const struct field device_fields[] = {
    {FIELD("name", STRING, struct vm_device, name)},
    {FIELD("claimName", STRING, struct vm_device, claim_name)},
    {FIELD("className", STRING, struct vm_device, class_name)},
    {FIELD("count", OPTIONAL, struct vm_device, count)},
    {FIELD("resourceName", STRING, struct vm_device, resource)},
    {FIELD("resourcePCIAddressEnvVarName", STRING, struct vm_device, variable)},
    {0},
};

static const struct field instance_fields[] = {
    {GROUP_FIELD("cpu", cpu_fields)},
    {GROUP_FIELD("memory", memory_fields)},
    {POINTER_FIELD("kernel", struct vm, kernel, kernel_fields)},
    {LIST_FIELD("disks", struct vm, disks, disk_count, disk_fields)},
    {EMBEDDED_FIELDS(struct vm, options, instance_option_fields)},
    {LIST_FIELD("fileSystems", struct vm, file_systems, file_system_count, file_system_fields)},
    {LIST_FIELD("interfaces", struct vm, interfaces, interface_count, interface_fields)},
    {LIST_FIELD("gpus", struct vm, gpus, gpu_count, device_fields)},
    {LIST_FIELD("hostDevices", struct vm, host_devices, host_device_count, device_fields)},
    {0},
};

static const struct field image_fields[] = {
    {FIELD("image", STRING, struct vm_image, image)},
    {FIELD("imagePullPolicy", STRING, struct vm_image, pull_policy)},
    {0},
};

static const struct field rootfs_fields[] = {
    {FIELD("image", STRING, struct vm_rootfs, source.image)},
    {FIELD("imagePullPolicy", STRING, struct vm_rootfs, source.pull_policy)},
    {FIELD("size", BYTES, struct vm_rootfs, size)},
    {0},
};

static const struct field populate_fields[] = {
    {FIELD("image", STRING, struct vm_populate, source.image)},
    {FIELD("imagePullPolicy", STRING, struct vm_populate, source.pull_policy)},
    {FIELD("url", STRING, struct vm_populate, url)},
    {FIELD("sha256", STRING, struct vm_populate, sha256)},
    {FIELD("blank", JSON, struct vm_populate, blank)},
    {0},
};

static const struct field volume_claim_fields[] = {
    {FIELD("claimName", STRING, struct vm_persistent, name)},
    {FIELD("hotpluggable", BOOL, struct vm_persistent, hotpluggable)},
    {POINTER_FIELD("populate", struct vm_persistent, populate, populate_fields)},
    {0},
};

static const struct field data_volume_fields[] = {
    {FIELD("volumeName", STRING, struct vm_persistent, name)},
    {FIELD("hotpluggable", BOOL, struct vm_persistent, hotpluggable)},
    {0},
};

static const struct field empty_disk_fields[] = {
    {FIELD("capacity", BYTES, struct vm_empty_disk, capacity)},
    {0},
};

static const struct field config_map_fields[] = {
    {FIELD("name", STRING, struct vm_folder, name)},
    {FIELD("volumeLabel", STRING, struct vm_folder, label)},
    {0},
};

static const struct field secret_fields[] = {
    {FIELD("secretName", STRING, struct vm_folder, name)},
    {FIELD("volumeLabel", STRING, struct vm_folder, label)},
    {0},
};

static const struct field volume_fields[] = {
    {FIELD("name", STRING, struct vm_volume, name)},
    {POINTER_FIELD("containerDisk", struct vm_volume, container_disk, image_fields)},
    {POINTER_FIELD("cloudInit", struct vm_volume, cloud_init, plan_cloud_init_fields)},
    {POINTER_FIELD("containerRootfs", struct vm_volume, rootfs, rootfs_fields)},
    {POINTER_FIELD("persistentVolumeClaim", struct vm_volume, volume_claim, volume_claim_fields)},
    {POINTER_FIELD("dataVolume", struct vm_volume, data_volume, data_volume_fields)},
    {POINTER_FIELD("emptyDisk", struct vm_volume, empty_disk, empty_disk_fields)},
    {POINTER_FIELD("configMap", struct vm_volume, config_map, config_map_fields)},
    {POINTER_FIELD("secret", struct vm_volume, secret, secret_fields)},
    {0},
};

static const struct field multus_fields[] = {
    {FIELD("networkName", STRING, struct vm_multus, name)},
    {0},
};

static const struct field network_fields[] = {
    {FIELD("name", STRING, struct vm_network, name)},
    {FIELD("pod", JSON, struct vm_network, pod)},
    {POINTER_FIELD("multus", struct vm_network, multus, multus_fields)},
    {0},
};

static const struct field spec_fields[] = {
    {FIELD("runPolicy", ENUM, struct vm, run_policy), .names = run_policy_names},
    {EMBEDDED_FIELDS(struct vm, options, spec_option_fields)},
    {GROUP_FIELD("antiAffinity", anti_affinity_fields)},
    {FIELD("nodeSelector", JSON, struct vm, node_selector)},
    {FIELD("affinity", JSON, struct vm, affinity)},
    {FIELD("tolerations", JSON, struct vm, tolerations)},
    {FIELD("resources", JSON, struct vm, resources)},
    {GROUP_FIELD("resources", resources_fields)},
    {FIELD("livenessProbe", JSON, struct vm, liveness_probe)},
    {FIELD("readinessProbe", JSON, struct vm, readiness_probe)},
    {FIELD("priorityClassName", STRING, struct vm, priority_class)},
    {FIELD("schedulerName", STRING, struct vm, scheduler)},
    {FIELD("terminationGracePeriodSeconds", INT, struct vm, grace_seconds)},
    {GROUP_FIELD("instance", instance_fields), .required = true},
    {LIST_FIELD("volumes", struct vm, volumes, volume_count, volume_fields)},
    {LIST_FIELD("networks", struct vm, networks, network_count, network_fields)},
    {0},
};

static const struct field metadata_fields[] = {
    {FIELD("labels", JSON, struct vm, labels)},
    {FIELD("annotations", JSON, struct vm, annotations)},
    {0},
};

static const struct field vm_fields[] = {
    {GROUP_FIELD("metadata", metadata_fields)},
    {GROUP_FIELD("spec", spec_fields), .required = true},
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
    if (fields_decode(json, vm_fields, vm, arena, err) < 0)
        return error_code(err);
    vm->spec_hash = vm_spec_hash(jget(json, "spec"), arena);
    return 0;
}

/* The API server writes a custom resource's keys in order, so equal specs have equal text. */
const char *vm_spec_hash(json_object *spec, struct arena *arena)
{
    CLEANUP(json) json_object *rest = json_object_new_object();

    if (json_object_is_type(spec, json_type_object)) {
        json_object_object_foreach(spec, key, value) {
            if (!text_equal(key, "runPolicy"))
                jset(rest, key, json_object_get(value));
        }
    }
    return arena_printf(arena, "%016" PRIx64, text_hash(json_text(rest)));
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

const struct vm_persistent *vm_volume_persistent(const struct vm_volume *volume)
{
    return volume->volume_claim ? volume->volume_claim : volume->data_volume;
}

bool vm_volume_may_boot(const struct vm_volume *volume)
{
    return volume->container_disk || volume->empty_disk || vm_volume_persistent(volume);
}

enum disk_bus vm_disk_bus(const struct vm_disk *disk)
{
    return disk->type == DISK_CDROM ? BUS_SATA : disk->bus;
}

int64_t vm_hugepage_mib(const struct vm *vm)
{
    if (!vm->hugepages)
        return 0;
    return vm->hugepages->size == PAGES_2MI ? 2 : 1024;
}

struct attachment_name vm_attachment_name(const struct vm *vm, const struct vm_multus *multus,
                                          struct arena *arena)
{
    const char *text = text_or(multus->name, "");
    const char *slash = strchr(text, '/');

    if (!slash)
        return (struct attachment_name){vm->meta->namespace, text};
    return (struct attachment_name){arena_strndup(arena, text, (size_t)(slash - text)), slash + 1};
}

const char *vm_masquerade_cidr(const struct vm_masquerade *masquerade)
{
    return text_or(masquerade->cidr, "10.0.2.0/30");
}

const char *vm_default_gpu_variable(const char *resource, struct arena *arena)
{
    if (!text_starts_with(resource, NVIDIA_PREFIX))
        return NULL;
    return arena_printf(arena, VARIABLE_PREFIX_PCI "_NVIDIA_COM_%s",
                        resource + strlen(NVIDIA_PREFIX));
}
