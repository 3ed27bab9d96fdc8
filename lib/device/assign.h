/* Gives each planned device the next address from its device plugin's variable. Pure. */
#pragma once

#include "plan/plan.h"

enum device_bus {
    DEVICE_EMULATED,
    DEVICE_PCI,
    DEVICE_MDEV,
    DEVICE_USB
};

struct assigned_device {
    const char *name;
    enum device_bus bus;
    const char *address; /* Checked: 0000:41:00.0, a UUID, or bus:device. NULL if emulated. */
};

/* One for each GPU and host device of the plan, in its order. */
struct assignment {
    const struct assigned_device *gpus;
    const struct assigned_device *host_devices;
};

/* `environment` is like `environ`. No address is given twice. `*ret` borrows from `plan` and
 * `arena`. */
int devices_assign(const struct plan *plan, char *const *environment, struct assignment *ret,
                   struct arena *arena, struct error *err);
