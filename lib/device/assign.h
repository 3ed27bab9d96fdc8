/* Gives each planned device the next address from its device plugin, with all that belongs to it.
 */
#pragma once

#include "device/addresses.h"
#include "device/pci.h"

enum {
    MAX_USB_DEVICES = 14 /* Of the controller's 15 ports, one is kept for a tablet. */
};

struct assigned_device {
    const char *name;
    enum device_bus bus;

    /* PCI: by the function's number in the guest, with gaps. USB: all that the unit stands for.
     * None if it is emulated, or has come along with another device. */
    const char *addresses[MAX_USB_DEVICES];

    const struct pci_function *function; /* The card, or a mediated device's parent; or NULL. */
    const char *group;                   /* Its IOMMU group, or NULL. */
};

/* One for each GPU and host device of the plan, in its order, the GPUs first. */
struct assignment {
    const struct assigned_device *devices;
    size_t len;
};

/* `environment` is like `environ`. No address is given twice. `*ret` borrows from `plan` and
 * `bus`. */
int devices_assign(const struct plan *plan, char *const *environment, struct pci_bus *bus,
                   struct assignment *ret, struct error *err);

/* Fails if a host driver has any part of a device's IOMMU group. */
int devices_check_groups(struct assignment assignment, struct pci_bus *bus, struct error *err);
