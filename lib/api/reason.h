/* The reasons of conditions, Events and ended runs. Code goes by the enum; objects store the name.
 */
#pragma once

enum reason {
    REASON_NONE,
#define REASON(id, ...) REASON_##id,
#include "api/reason_table.h"
#undef REASON
    REASON_COUNT
};

/* The name that objects store. NULL for REASON_NONE. */
const char *reason_name(enum reason reason);

/* REASON_NONE for NULL, and for a name that this release does not know. A launcher of a later
 * release may report such a name, so code that passes a reason on keeps its text. */
enum reason reason_from_name(const char *name);
