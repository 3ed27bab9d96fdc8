#include "pod/guest_plan.h"

#include <inttypes.h>

#include "api/group.h"
#include "api/vm_size.h"
#include "base/text.h"

static void plan_disks(struct plan *plan, const struct vm *vm, struct arena *arena)
{
    struct plan_disk *disks = arena_alloc(arena, vm->disk_count, sizeof(*disks));

    for (size_t i = 0; i < vm->disk_count; i++) {
        disks[i].name = vm->disks[i].name;
        disks[i].cloud_init = vm_find_volume(vm, vm->disks[i].name)->cloud_init;
        disks[i].read_only = vm->disks[i].read_only || disks[i].cloud_init;
    }
    plan->disks = disks;
    plan->disk_count = vm->disk_count;
}

struct mac guest_default_mac(const char *vm_uid, const char *interface)
{
    CLEANUP(heap) char *seed = xasprintf("%s/%s", vm_uid, interface);

    return mac_from_number(text_hash(seed));
}

static struct plan_interface plan_interface(const struct vm *vm, const struct vm_interface *source,
                                            struct arena *arena)
{
    struct plan_interface interface = {
        .name = source->name,
        .link = "eth0",
        .mac = text_or(source->mac, NULL),
    };

    if (!source->masquerade)
        return interface;

    interface.binding = BINDING_MASQUERADE;
    interface.cidr = vm_masquerade_cidr(source->masquerade);
    if (!interface.mac)
        interface.mac =
            arena_strdup(arena, mac_format(guest_default_mac(vm->meta->uid, source->name)).text);
    return interface;
}

static void plan_interfaces(struct plan *plan, const struct vm *vm, struct arena *arena)
{
    struct plan_interface *interfaces =
        arena_alloc(arena, vm->interface_count, sizeof(*interfaces));

    for (size_t i = 0; i < vm->interface_count; i++)
        interfaces[i] = plan_interface(vm, &vm->interfaces[i], arena);
    plan->interfaces = interfaces;
    plan->interface_count = vm->interface_count;
}

static void plan_gpus(struct plan *plan, const struct resolved_vm *resolved, struct arena *arena)
{
    struct plan_device *gpus = arena_alloc(arena, PLAN_MAX_GPUS, sizeof(*gpus));

    for (size_t i = 0; i < resolved->vm->gpu_count; i++) {
        const struct gpu_order *order = &resolved->orders[i];

        /* No name has a dot, so these cannot collide with another entry's. */
        for (int64_t unit = 0; unit < order->count; unit++) {
            gpus[plan->gpu_count++] = (struct plan_device){
                .name = order->count == 1 ? order->name
                                          : arena_printf(arena, "%s.%" PRId64, order->name, unit),
                .resource = order->resource,
                .variable = order->variable,
                .emulated = text_equal(order->resource, RESOURCE_EMULATED_GPU),
            };
        }
    }
    plan->gpus = gpus;
}

static void plan_host_devices(struct plan *plan, const struct vm *vm, struct arena *arena)
{
    struct plan_device *devices = arena_alloc(arena, vm->host_device_count, sizeof(*devices));

    for (size_t i = 0; i < vm->host_device_count; i++) {
        devices[i].name = vm->host_devices[i].name;
        devices[i].resource = vm->host_devices[i].resource;
        devices[i].variable = text_or(vm->host_devices[i].variable, NULL);
    }
    plan->host_devices = devices;
    plan->host_device_count = vm->host_device_count;
}

struct plan guest_plan(const struct resolved_vm *resolved, struct arena *arena)
{
    const struct vm *vm = resolved->vm;
    struct vm_topology topology = vm_topology(vm);
    struct plan plan = {
        .version = PLAN_VERSION,
        .name = vm->meta->name,
        .uid = vm->meta->uid,
        .architecture = vm->architecture,
        .emulation = resolved->settings->emulation,
        .sockets = topology.sockets,
        .cores_per_socket = topology.cores_per_socket,
        .memory_mib = vm_ram_mib(vm),
        .grace_seconds = vm->grace_seconds,
    };

    if (vm->kernel) {
        struct plan_kernel *kernel = ARENA_NEW(arena, struct plan_kernel);
        kernel->cmdline = vm->kernel->cmdline;
        plan.kernel = kernel;
    }
    plan_disks(&plan, vm, arena);
    plan_interfaces(&plan, vm, arena);
    plan_gpus(&plan, resolved, arena);
    plan_host_devices(&plan, vm, arena);
    return plan;
}
