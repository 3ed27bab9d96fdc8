/* The Container Device Interface: a file for each resource, by which a runtime resolves names. */
#pragma once

#include "node/inventory.h"

/* The arena owns these names. The kind is Davit's own, so that it never hides a vendor's. */
const char *cdi_kind(const char *resource, struct arena *arena);
const char *cdi_device_name(const char *kind, const struct device *device, struct arena *arena);

/* Whether the file lists it: CDI has no devices that change nothing. */
bool cdi_lists(const struct device *device);

/* Replaces the kind's file in one step, or removes it if it would list nothing. It writes only what
 * differs. */
int cdi_write(const char *folder, const char *kind, const struct inventory *inventory,
              struct error *err);

/* Removes Davit's files for any kind that is not a key of `kinds`. */
void cdi_remove_others(const char *folder, const struct map *kinds);
