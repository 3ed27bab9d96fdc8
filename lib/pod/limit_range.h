/* Makes Davit's pods pass a namespace's LimitRanges. Pure. */
#pragma once

#include "base/json.h"

/* Changes the CPU and memory of all containers but the launcher as little as it can, and keeps
 * default devices out of every container. `rules` is an array of the LimitRanges' `limits` entries.
 */
void limit_range_fit(json_object *pod, json_object *rules);
