/* What sysfs says of PCI functions and mediated devices. It only reads. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/map.h"
#include "base/string_list.h"

enum {
    NO_NUMA_NODE = -1,
    PCI_SLOT_FUNCTIONS = 8,
};

/* Strings are NULL where the kernel has nothing to say. */
struct pci_function {
    const char *address; /* 0000:41:00.0 */
    const char *folder;
    const char *id; /* 10de:2330 */
    const char *driver;
    const char *group;
    int class_code; /* Base class and subclass, such as 0x0302. */
    int numa_node;
    bool is_virtual;     /* An SR-IOV function, which is a device of its own. */
    bool served_by_vfio; /* By vfio-pci, a vendor's variant, or NVIDIA's driver for a vGPU. */
};

/* A view that reads each function once. Set `sysfs`, which is borrowed, and leave the rest zeroed.
 * It owns all that the functions below return. */
struct pci_bus {
    const char *sysfs;
    struct map functions;
    struct arena arena;
};

void pci_bus_cleanup(struct pci_bus *bus);

void pci_list(const struct pci_bus *bus, struct string_list *addresses);

/* NULL if there is none. */
const struct pci_function *pci_find(struct pci_bus *bus, const char *address);

/* The others in its IOMMU group, by address. The list ends with NULL. */
const struct pci_function **pci_group_mates(struct pci_bus *bus,
                                            const struct pci_function *function);

/* Why the function's own driver keeps it from a guest; or NULL. */
const char *pci_driver_fault(struct pci_bus *bus, const struct pci_function *function);

/* Why another member of its group does; or NULL. */
const char *pci_group_fault(struct pci_bus *bus, const struct pci_function *function);

int pci_function_number(const struct pci_function *function);
bool pci_is_display(const struct pci_function *function);

/* Whether `part` is a lesser function of the card `head`, such as its sound. */
bool pci_is_part_of(const struct pci_function *part, const struct pci_function *head);

/* Of 64-bit memory BARs, in bytes. */
struct bar_sizes {
    uint64_t total;
    uint64_t largest;
};

void pci_add_bars(const struct pci_function *function, struct bar_sizes *sizes);

struct mdev {
    const char *uuid;
    const char *type;                  /* Such as nvidia-53. */
    const char *type_name;             /* Such as "GRID P40-1Q". */
    const char *group;                 /* NULL if no VFIO driver has it. */
    const struct pci_function *parent; /* May be NULL. */
};

void mdev_list(const struct pci_bus *bus, struct string_list *uuids);

/* NULL if there is none. */
const struct mdev *mdev_find(struct pci_bus *bus, const char *uuid);
