/* Durations as Go writes them, such as "15s", "1.5s" or "1h30m". */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* The error's message goes after the name of a field, or after the text: "has no unit; ...". */
int duration_parse(const char *text, int64_t *ret_ms, struct error *err);
