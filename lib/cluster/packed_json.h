/* JSON of a VM's spec that a record keeps but seldom reads, compressed to save memory. Loop thread
 * only. */
#pragma once

#include "base/arena.h"
#include "base/json.h"

struct packed_json;

/* Borrows `json`. The result belongs to `arena`. With `is_read_soon`, nothing is compressed. */
const struct packed_json *packed_json_new(json_object *json, bool is_read_soon,
                                          struct arena *arena);

/* The caller owns the result. NULL gives NULL. */
json_object *packed_json_parse(const struct packed_json *packed);

/* The length of the JSON as text. */
size_t packed_json_len(const struct packed_json *packed);
