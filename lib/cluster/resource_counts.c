#include "cluster/resource_counts.h"

#include <string.h>

#include "base/common_text.h"
#include "base/names.h"
#include "base/quantity.h"
#include "base/text.h"

/* Anyone may ask for 2^63 GPUs; sums of such numbers must not overflow. */
#define LARGEST_COUNT INT32_MAX

static int64_t read_count(json_object *value)
{
    struct quantity quantity = {0};
    struct error ignored;
    int64_t count = LARGEST_COUNT;

    if (quantity_from_json(value, &quantity, &ignored) == 0)
        quantity_value(quantity, &count, &ignored);
    return MIN(MAX(count, 0), LARGEST_COUNT);
}

static int compare_resources(const void *a, const void *b)
{
    return strcmp(((const struct resource_count *)a)->resource,
                  ((const struct resource_count *)b)->resource);
}

struct resource_counts resource_counts_from_list(json_object *list, struct arena *arena)
{
    size_t len = 0;

    if (!json_object_is_type(list, json_type_object))
        return (struct resource_counts){0};

    struct resource_count *items =
        arena_alloc(arena, json_object_object_length(list), sizeof(*items));
    json_object_object_foreach(list, name, value) {
        if (kube_is_extended_resource(name))
            items[len++] = (struct resource_count){common_text(arena, name), read_count(value)};
    }
    qsort(items, len, sizeof(*items), compare_resources);
    return (struct resource_counts){items, len};
}

/* Sets each extended resource in `totals` to `combine` of its own and the container's request. */
static void fold(json_object *totals, json_object *container, json_object *sidecars,
                 int64_t (*combine)(int64_t total, int64_t request))
{
    json_object *requests = jget(container, "resources.requests");

    if (!json_object_is_type(requests, json_type_object))
        return;

    json_object_object_foreach(requests, name, value) {
        if (!kube_is_extended_resource(name))
            continue;
        int64_t request = read_count(value) + json_object_get_int64(jmember(sidecars, name));
        jset(totals, name, jint(combine(json_object_get_int64(jmember(totals, name)), request)));
    }
}

static int64_t sum(int64_t total, int64_t request)
{
    return total + request;
}

static int64_t larger(int64_t total, int64_t request)
{
    return MAX(total, request);
}

struct resource_counts resource_counts_from_pod_spec(json_object *spec, struct arena *arena)
{
    CLEANUP(json) json_object *running = json_object_new_object();
    CLEANUP(json) json_object *peak = json_object_new_object();

    /* An init container runs beside the sidecars before it, and ends before the next starts. */
    JSON_FOREACH(container, jget(spec, "initContainers")) {
        if (text_equal(jget_str(container, "restartPolicy"), "Always"))
            fold(running, container, NULL, sum);
        else
            fold(peak, container, running, larger);
    }
    JSON_FOREACH(container, jget(spec, "containers"))
        fold(running, container, NULL, sum);

    json_object_object_foreach(running, name, total) {
        if (json_object_get_int64(total) > json_object_get_int64(jmember(peak, name)))
            jset(peak, name, json_object_get(total));
    }
    return resource_counts_from_list(peak, arena);
}

const struct resource_count *resource_counts_find(struct resource_counts counts,
                                                  const char *resource)
{
    const struct resource_count wanted = {.resource = text_or(resource, "")};

    if (counts.len == 0)
        return NULL;
    return bsearch(&wanted, counts.items, counts.len, sizeof(wanted), compare_resources);
}

int64_t resource_counts_get(struct resource_counts counts, const char *resource)
{
    const struct resource_count *amount = resource_counts_find(counts, resource);

    return amount ? amount->count : 0;
}

bool resource_counts_equal(struct resource_counts a, struct resource_counts b)
{
    for (size_t i = 0; i < a.len; i++) {
        const struct resource_count *other = resource_counts_find(b, a.items[i].resource);
        if (!other || other->count != a.items[i].count)
            return false;
    }
    return a.len == b.len;
}
