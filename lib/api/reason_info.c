#include "api/reason_info.h"

static const struct reason_info rows[REASON_COUNT] = {
#define REASON(id, name, ...) [REASON_##id] = {__VA_ARGS__},
#include "api/reason_table.h"
#undef REASON
};

const struct reason_info *reason_info(enum reason reason)
{
    return &rows[reason];
}
