/* Fits a small pod of one container into a namespace's LimitRanges. Pure. */
#pragma once

#include "base/json.h"

/* Changes the CPU and memory in `resources` as little as it can. `rules` is an array of the
 * LimitRanges' `limits` entries, and is borrowed. */
void limit_range_fit(json_object *resources, json_object *rules);
