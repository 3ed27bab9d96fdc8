/* The environment variables in which device plugins give addresses. */
#pragma once

#include "base/arena.h"

#define VARIABLE_PREFIX_PCI "PCI_RESOURCE"
#define VARIABLE_PREFIX_MDEV "MDEV_PCI_RESOURCE"
#define VARIABLE_PREFIX_USB "USB_RESOURCE"
#define VARIABLE_PREFIX_SRIOV "PCIDEVICE"

/* The prefix, '_', and the resource in upper case with '/' and '.' as '_'. Hyphens stay.
 * The arena owns the result. */
const char *variable_for_resource(const char *prefix, const char *resource, struct arena *arena);
