/* A type of object that the API server serves, and the paths that lead to it. */
#pragma once

#include "base/buffer.h"

struct kube_resource {
    const char *api_version; /* "v1" or "group/version" */
    const char *kind;
    const char *plural;
};

/* Appends the path of a collection or, with `name`, of an object. `namespace` may be NULL. */
void kube_resource_path(struct buffer *path, const struct kube_resource *resource,
                        const char *namespace, const char *name);
