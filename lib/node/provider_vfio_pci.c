/* Offers whole PCI cards and SR-IOV functions to guests. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "device/sysfs.h"
#include "node/provider.h"
#include "plan/variable.h"

enum {
    BASE_CLASS_ACCELERATOR = 0x12
};

struct settings {
    const char *id;
    int64_t vgpu_type;
};

static const struct field fields[] = {
    {FIELD("id", STRING, struct settings, id), .required = true},
    {FIELD("vgpuType", INT, struct settings, vgpu_type)},
    {0},
};

static int check(const void *settings, struct error *err)
{
    return check_hardware_id(((const struct settings *)settings)->id, err);
}

/* The vGPU type of an NVIDIA SR-IOV function. Such functions share their card's id, so the type
 * tells them apart. Returns 0 for any other function, and -1 for one that must not be offered: a
 * vGPU function with no type yet, or a card whose SR-IOV functions are enabled. */
static int64_t vgpu_type_of(const struct pci_function *function)
{
    int64_t type = sysfs_number(function->folder, "nvidia/current_vgpu_type", -1);

    if (type == 0 || sysfs_number(function->folder, "sriov_numvfs", 0) > 0)
        return -1;
    return MAX(type, 0);
}

/* An IOMMU group goes to one guest as a whole, so only the first card in it can be offered. */
static const char *sharing_fault(struct pci_bus *bus, const struct pci_function *function)
{
    for (const struct pci_function **mate = pci_group_mates(bus, function); *mate; mate++) {
        bool is_other_card = pci_is_display(*mate) || text_equal((*mate)->id, function->id);

        if (is_other_card && (*mate)->served_by_vfio &&
            strcmp((*mate)->address, function->address) < 0)
            return arena_printf(&bus->arena,
                                "%s shares IOMMU group %s with %s, and a group cannot be split",
                                function->address, function->group, (*mate)->address);
    }
    return NULL;
}

static const char *find_fault(struct pci_bus *bus, const struct pci_function *function)
{
    if (!function->group)
        return "it has no IOMMU group; turn on the IOMMU in the firmware and the kernel";

    const char *fault = pci_driver_fault(bus, function);
    if (!fault)
        fault = pci_group_fault(bus, function);
    return fault ? fault : sharing_fault(bus, function);
}

static void probe(struct host *host, const char *resource, const void *untyped,
                  struct inventory *inventory)
{
    const struct settings *settings = untyped;
    CLEANUP(string_list) struct string_list addresses = {0};

    inventory->variable = variable_for_resource(VARIABLE_PREFIX_PCI, resource, &inventory->arena);
    pci_list(&host->bus, &addresses);
    for (size_t i = 0; i < addresses.len; i++) {
        const struct pci_function *function = pci_find(&host->bus, addresses.items[i]);

        if (!function || strcasecmp(function->id, settings->id) != 0 ||
            vgpu_type_of(function) != settings->vgpu_type)
            continue;

        struct device *device = inventory_add(inventory, function->address);
        device->numa_node = function->numa_node;
        device->fault = arena_strdup(&inventory->arena, find_fault(&host->bus, function));
        inventory_add_vfio(inventory, host, device, function->group);
    }
}

static bool is_candidate(struct pci_bus *bus, const struct pci_function *function)
{
    for (const struct pci_function **mate = pci_group_mates(bus, function); *mate; mate++) {
        if (pci_is_part_of(function, *mate))
            return false;
    }
    return vgpu_type_of(function) >= 0 && (pci_is_display(function) || function->served_by_vfio ||
                                           function->class_code >> 8 == BASE_CLASS_ACCELERATOR);
}

static json_object *resource_for(const struct pci_function *function, struct arena *arena)
{
    int64_t type = vgpu_type_of(function);
    const char *name = arena_printf(arena, "%s/pci-%.4s-%s", vendor_domain(function->id),
                                    function->id, strchr(function->id, ':') + 1);

    if (type)
        name = arena_printf(arena, "%s-%" PRId64, name, type);
    return JOBJ({"name", jstr(name)}, {"id", jstr(function->id)},
                {"vgpuType", type ? jint(type) : NULL});
}

static void suggest(struct host *host, struct table *table, json_object *resources)
{
    CLEANUP(string_list) struct string_list addresses = {0};

    pci_list(&host->bus, &addresses);
    for (size_t i = 0; i < addresses.len; i++) {
        const struct pci_function *function = pci_find(&host->bus, addresses.items[i]);

        if (!function || !is_candidate(&host->bus, function))
            continue;
        candidate_add(table, (struct candidate){"vfio-pci", function->address, function->id,
                                                function->group, function->driver,
                                                find_fault(&host->bus, function)});
        suggest_resource(resources, resource_for(function, &host->bus.arena));
    }
}

const struct provider vfio_pci_provider = {
    "vfio-pci", fields, sizeof(struct settings), check, probe, suggest,
};
