/* Adjusts Davit's pods so that a namespace's LimitRanges admit them. Pure. */
#pragma once

#include "base/json.h"

/* Moves the CPU and memory of each container but the launcher into the allowed range, changing them
 * as little as it can. Also keeps a LimitRange from adding default devices to any container.
 * `rules` is an array of the LimitRanges' `limits` entries. */
void limit_range_fit(json_object *pod, json_object *rules);
