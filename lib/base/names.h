/* Kubernetes' rules for names. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

enum {
    KUBE_LABEL_MAX = 63
};

/* Lower-case letters, digits and inner hyphens; at most 63. */
bool kube_is_dns_label(const char *name);

/* Such labels, of any length, with dots between; at most 253. */
bool kube_is_object_name(const char *name);

/* "example.com/name", outside kubernetes.io. */
bool kube_is_extended_resource(const char *name);

/* `name` if it has at most `limit` characters, else its start and a hash of the whole.
 * `limit` is over 17. The arena owns the result. */
const char *kube_fit_name(const char *name, size_t limit, struct arena *arena);
