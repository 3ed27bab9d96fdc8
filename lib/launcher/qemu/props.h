/* What the *_props files share.
 *
 * "Props" are the JSON description of one device or backend. QEMU takes the same description on
 * its command line and in a QMP command:
 *
 *   -device     device_add
 *   -blockdev   blockdev-add
 *   -netdev     netdev_add
 *   -object     object-add
 *
 * Each value must have the JSON type that QEMU declares for it, and needs no escaping of commas.
 * All *_props functions are pure, borrow their arguments, and return a reference that the caller
 * owns. */
#pragma once

#include "base/json.h"

/* A JSON string, formatted as by printf. The caller owns the result. */
json_object *jprintf(const char *format, ...) PRINTF(1);

/* JSON's true if `condition` holds. Otherwise NULL, which leaves the property at its default. */
json_object *jtrue_if(bool condition);
