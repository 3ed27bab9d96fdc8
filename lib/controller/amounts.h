/* Counts of extended resources. A zeroed list is empty. */
#pragma once

#include "base/arena.h"
#include "base/json.h"

struct amount {
    const char *resource;
    int64_t count;
};

struct amounts {
    const struct amount *items;
    size_t len;
};

/* The extended resources in a ResourceList, which may be NULL. The arena owns the result. */
struct amounts amounts_from_list(json_object *list, struct arena *arena);

/* What the scheduler counts for a pod's spec. The arena owns the result. */
struct amounts amounts_from_pod_spec(json_object *spec, struct arena *arena);

const struct amount *amounts_find(struct amounts amounts, const char *resource);
int64_t amounts_count(struct amounts amounts, const char *resource); /* 0 if it is not listed. */
bool amounts_equal(struct amounts a, struct amounts b);
