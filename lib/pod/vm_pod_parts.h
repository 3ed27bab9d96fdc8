/* What a VM's features add to its pod. Pure, and private to building it. */
#pragma once

#include "resolve/resolve.h"

/* The pod consumes the JSON. */
struct pod_parts {
    const struct resolved_vm *resolved;
    int64_t user; /* Of every container. */
    struct arena arena;
    json_object *volumes;
    json_object *mounts;
    json_object *devices;
    json_object *capabilities;
    json_object *init_containers;
};

/* Adds a volume that the launcher mounts, and consumes `source`. */
void pod_add_volume(struct pod_parts *parts, const char *name, const char *path,
                    struct jpair source);

/* The kernel, the disks and the file systems. */
void pod_add_storage(struct pod_parts *parts);
