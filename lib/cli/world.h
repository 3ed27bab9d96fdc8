/* The cluster that `render` imagines: what the input has, and what it must assume. Pure. */
#pragma once

#include "base/map.h"
#include "resolve/resolve.h"

/* Fill `settings`, and leave the rest zeroed. It owns all that is added to it. */
struct world {
    struct pod_settings settings;
    struct string_list assumptions; /* Sentences, for the caller to show and clear. */

    struct gpu_catalog catalog;
    struct map records;
    struct arena arena;
};

/* Each borrows an object that has been through any schema, and returns its record. A later object
 * replaces an earlier one of its name. */
const struct gpu_class *world_add_class(struct world *world, json_object *json);
const struct gpu_claim *world_add_claim(struct world *world, json_object *json);
void world_add_related(struct world *world, enum related_kind kind, json_object *json);

/* Makes up whatever the VM names and the input lacks. */
void world_provide_for(struct world *world, const struct vm *vm);

struct resolve_context world_context(struct world *world);
void world_cleanup(struct world *world);
