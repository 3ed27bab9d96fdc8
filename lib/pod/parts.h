/* Pieces that VM pods and holder pods share. The caller owns each result. */
#pragma once

#include "kube/object.h"

extern const struct kube_resource pod_resource;

/* A pod that has no API credentials. It consumes `spec`, and `labels` and `annotations`, which may
 * be NULL. */
json_object *pod_new(const char *name, const struct kube_resource *owner_resource,
                     const struct kube_object *owner, json_object *labels, json_object *annotations,
                     json_object *spec);

/* No privilege, a read-only root and only the `capabilities` given, which it consumes. */
json_object *locked_down_context(int64_t user, json_object *capabilities);

/* Enough for davit-shim and for the runtime that starts it. Quotas want all four values. */
json_object *shim_resources(void);
