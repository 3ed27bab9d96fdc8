/* A kind of object that an operator caches or writes. Define each one once, as a constant: its
 * address identifies it in watch tables, in the set of caches and in writes. */
#pragma once

#include "kube/cache.h"

struct kube_kind {
    /* NULL for records that this process works out itself, and stores with kube_cache_put(). */
    const struct kube_resource *resource;
    struct kube_cache_type cache; /* Leave `on_change` unset; see kube_caches_listen(). */
    const char *label_selector;
    const char *field_selector;
    bool cluster_scoped;
    bool may_be_absent; /* While the server lacks the kind, its cache counts as empty. */
};
