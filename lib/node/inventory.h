/* A resource's devices from one probe to the next, and the units in which the kubelet sees them. */
#pragma once

#include "node/config.h"

/* Probes. A device that `previous`, which may be NULL, had and that is gone stays, with a fault.
 * The caller owns the result. */
struct inventory *inventory_take(struct host *host, const struct resource_config *resource,
                                 const struct inventory *previous);
void inventory_free(struct inventory *inventory);

/* NULL if the device can be used. */
const char *inventory_fault(const struct inventory *inventory, const struct device *device);

/* The id of one of a device's copies. The arena owns it. */
const char *unit_id(const struct inventory *inventory, const struct device *device, int64_t copy,
                    struct arena *arena);

/* NULL if there is none. */
const struct device *device_of_unit(const struct inventory *inventory, const char *unit);
