/* The cluster that `render` imagines: what the input has, and what it must assume. Pure. */
#pragma once

#include "base/map.h"
#include "resolve/resolve.h"

/* Fill `settings`, and leave the rest zeroed. It owns all that is added to it. */
struct offline_cluster {
    struct pod_settings settings;
    struct string_list assumptions; /* Sentences, for the caller to show and clear. */

    struct gpu_catalog catalog;
    struct map records;
    struct arena arena;
};

/* Each borrows an object that has been through any schema, and returns its record. A later object
 * replaces an earlier one of its name. */
const struct gpu_class *offline_cluster_add_class(struct offline_cluster *cluster,
                                                  json_object *json);
const struct gpu_claim *offline_cluster_add_claim(struct offline_cluster *cluster,
                                                  json_object *json);
void offline_cluster_add_related(struct offline_cluster *cluster, enum related_kind kind,
                                 json_object *json);

/* Makes up whatever the VM names and the input lacks. */
void offline_cluster_provide_for(struct offline_cluster *cluster, const struct vm *vm);

struct resolve_context offline_cluster_context(struct offline_cluster *cluster);
void offline_cluster_cleanup(struct offline_cluster *cluster);
