/* Kubernetes' rules for names. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

enum {
    KUBE_LABEL_MAX = 63
};

/* A DNS label has at most 63 lower-case letters, digits and inner hyphens. */
bool kube_is_dns_label(const char *name);

/* An object's name has at most 253 lower-case letters, digits, inner hyphens and inner dots. */
bool kube_is_object_name(const char *name);

/* An extended resource is named like "example.com/name", outside kubernetes.io. */
bool kube_is_extended_resource(const char *name);

/* Returns `name` if it has at most `limit` characters, or else its start and a hash of the whole.
 * `limit` must be over 17. The arena owns the result. */
const char *kube_fit_name(const char *name, size_t limit, struct arena *arena);
