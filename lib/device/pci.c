#include "device/pci.h"

#include <libgen.h>
#include <string.h>

#include "base/text.h"
#include "device/sysfs.h"

#define PCI_DEVICES "bus/pci/devices"
#define MDEV_DEVICES "bus/mdev/devices"
#define IORESOURCE_MEM_64 0x00100000

enum {
    BAR_COUNT = 6,
    BASE_CLASS_DISPLAY = 0x03,
    BASE_CLASS_BRIDGE = 0x06,
};

void pci_bus_cleanup(struct pci_bus *bus)
{
    map_cleanup(&bus->functions);
    arena_cleanup(&bus->arena);
}

void pci_list(const struct pci_bus *bus, struct string_list *addresses)
{
    sysfs_list(bus->sysfs, PCI_DEVICES, addresses);
}

const struct pci_function *pci_find(struct pci_bus *bus, const char *address)
{
    struct pci_function *function = map_get(&bus->functions, address);
    struct arena *arena = &bus->arena;

    if (function)
        return function;

    const char *folder = arena_printf(arena, "%s/" PCI_DEVICES "/%s", bus->sysfs, address);
    if (!strchr(address, '.') || !sysfs_exists(folder, "."))
        return NULL;

    function = ARENA_NEW(arena, struct pci_function);
    *function = (struct pci_function){
        .address = arena_strdup(arena, address),
        .folder = folder,
        .id = arena_printf(arena, "%04x:%04x", (unsigned)sysfs_number(folder, "vendor", 0),
                           (unsigned)sysfs_number(folder, "device", 0)),
        .driver = sysfs_link(folder, "driver", arena),
        .group = sysfs_link(folder, "iommu_group", arena),
        .class_code = (int)(sysfs_number(folder, "class", 0) >> 8),
        .numa_node = (int)sysfs_number(folder, "numa_node", NO_NUMA_NODE),
        .is_virtual = sysfs_link(folder, "physfn", arena) != NULL,
    };
    function->served_by_vfio =
        strstr(text_or(function->driver, ""), "vfio") || sysfs_exists(folder, "vfio-dev");
    map_put(&bus->functions, address, function);
    return function;
}

const struct pci_function **pci_group_mates(struct pci_bus *bus,
                                            const struct pci_function *function)
{
    CLEANUP(string_list) struct string_list addresses = {0};
    size_t count = 0;

    sysfs_list(function->folder, "iommu_group/devices", &addresses);
    const struct pci_function **mates = arena_alloc(&bus->arena, addresses.len + 1, sizeof(void *));
    for (size_t i = 0; i < addresses.len; i++) {
        const struct pci_function *mate = pci_find(bus, addresses.items[i]);
        if (mate && mate != function)
            mates[count++] = mate;
    }
    return mates;
}

const char *pci_driver_fault(struct pci_bus *bus, const struct pci_function *function)
{
    if (function->served_by_vfio)
        return NULL;
    if (!function->driver)
        return arena_printf(&bus->arena, "%s has no driver; bind it to vfio-pci",
                            function->address);
    return arena_printf(&bus->arena, "%s is bound to %s; bind it to vfio-pci", function->address,
                        function->driver);
}

/* A group can go to a guest only if none of its functions has a host driver that does DMA. */
static bool keeps_group_viable(const struct pci_function *function)
{
    return !function->driver || function->served_by_vfio ||
           text_equal(function->driver, "pcieport") || text_equal(function->driver, "pci-stub");
}

const char *pci_group_fault(struct pci_bus *bus, const struct pci_function *function)
{
    for (const struct pci_function **mate = pci_group_mates(bus, function); *mate; mate++) {
        if (!keeps_group_viable(*mate))
            return arena_printf(&bus->arena,
                                "%s shares IOMMU group %s with %s, which is bound to %s; bind that "
                                "to vfio-pci too",
                                function->address, text_or(function->group, "?"), (*mate)->address,
                                (*mate)->driver);
    }
    return NULL;
}

int pci_function_number(const struct pci_function *function)
{
    return (int)strtol(strrchr(function->address, '.') + 1, NULL, 16);
}

bool pci_is_display(const struct pci_function *function)
{
    return function->class_code >> 8 == BASE_CLASS_DISPLAY;
}

bool pci_is_part_of(const struct pci_function *part, const struct pci_function *head)
{
    bool same_slot = strncmp(part->address, head->address, strlen(head->address) - 1) == 0;

    return same_slot && pci_function_number(head) == 0 && part != head && !part->is_virtual &&
           !head->is_virtual && !pci_is_display(part) && part->class_code >> 8 != BASE_CLASS_BRIDGE;
}

/* Each line of the file "resource" has the first address, the last address and the flags of a BAR.
 */
void pci_add_bars(const struct pci_function *function, struct bar_sizes *sizes)
{
    CLEANUP(arena) struct arena arena = {0};
    char *rest = arena_strdup(&arena, sysfs_text(function->folder, "resource", &arena));

    for (int bar = 0; rest && bar < BAR_COUNT; bar++) {
        uint64_t first = strtoull(rest, &rest, 16);
        uint64_t last = strtoull(rest, &rest, 16);
        uint64_t flags = strtoull(rest, &rest, 16);

        if (flags & IORESOURCE_MEM_64 && last > first) {
            sizes->total += last - first + 1;
            sizes->largest = MAX(sizes->largest, last - first + 1);
        }
    }
}

void mdev_list(const struct pci_bus *bus, struct string_list *uuids)
{
    sysfs_list(bus->sysfs, MDEV_DEVICES, uuids);
}

const struct mdev *mdev_find(struct pci_bus *bus, const char *uuid)
{
    struct arena *arena = &bus->arena;
    const char *folder = arena_printf(arena, "%s/" MDEV_DEVICES "/%s", bus->sysfs, uuid);
    CLEANUP(heap) char *real_folder = realpath(folder, NULL);

    if (!real_folder)
        return NULL;

    struct mdev *mdev = ARENA_NEW(arena, struct mdev);
    *mdev = (struct mdev){
        .uuid = arena_strdup(arena, uuid),
        .type = sysfs_link(folder, "mdev_type", arena),
        .type_name = sysfs_text(folder, "mdev_type/name", arena),
        .group = sysfs_link(folder, "iommu_group", arena),
        .parent = pci_find(bus, basename(dirname(real_folder))),
    };
    return mdev;
}
