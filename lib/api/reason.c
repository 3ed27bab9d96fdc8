#include "api/reason.h"

#include <string.h>

static const char *const names[REASON_COUNT] = {
#define REASON(id, name, ...) [REASON_##id] = (name),
#include "api/reason_table.h"
#undef REASON
};

const char *reason_name(enum reason reason)
{
    return names[reason];
}

enum reason reason_from_name(const char *name)
{
    for (enum reason reason = REASON_NONE + 1; name && reason < REASON_COUNT; reason++) {
        if (strcmp(names[reason], name) == 0)
            return reason;
    }
    return REASON_NONE;
}
