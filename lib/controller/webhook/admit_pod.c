#include "api/group.h"
#include "base/quantity.h"
#include "cluster/resource_counts.h"
#include "controller/webhook/admit.h"
#include "resolve/raw_gpus.h"

static void ask_for(struct admission_review *review, json_object *container, const char *pointer,
                    const char *resource, int64_t count)
{
    static const char *const sides[] = {"limits", "requests"};

    for (size_t i = 0; i < ARRAY_LEN(sides); i++) {
        json_object *target = jmember(jget(container, "resources"), sides[i]);
        CLEANUP(heap) char *side = xasprintf("%s/resources/%s", pointer, sides[i]);

        if (json_object_is_type(target, json_type_object))
            admission_set(review, target, side, resource,
                          jstr(quantity_format(quantity_from_milli(count * 1000)).text));
    }
}

/* The API server copies limits to requests before any webhook runs, so reading limits is enough. */
static void admit_container(struct admission_review *review, json_object *container,
                            const char *list, size_t index, const struct resolve_context *cluster)
{
    CLEANUP(arena) struct arena arena = {0};
    struct resource_counts counts =
        resource_counts_from_list(jget(container, "resources.limits"), &arena);
    const char *pointer = arena_printf(&arena, "/spec/%s/%zu", list, index);
    int64_t total = 0;

    for (size_t i = 0; i < counts.len; i++) {
        const struct resource_count *gpus = &counts.items[i];
        const struct gpu_class *class = gpu_catalog_owner(cluster->catalog, gpus->resource);

        if (gpus->count == 0)
            continue;
        raw_gpu_check(
            gpus->resource,
            arena_printf(&arena, "spec.%s[%zu].resources.limits[%s]", list, index, gpus->resource),
            cluster, &review->faults);
        if (class) {
            ask_for(review, container, pointer, class->slot_resource, gpus->count);
            total += gpus->count;
        }
    }
    if (total > 0)
        ask_for(review, container, pointer, RESOURCE_ALL_SLOTS, total);
}

/* The controller's own pods never reach this webhook. The API server exempts them by the user who
 * creates them, since a label could be forged. */
enum admit_need admit_pod(struct admission_review *review, const struct admit_context *context)
{
    static const char *const lists[] = {"initContainers", "containers"};

    for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
        size_t index = 0;

        JSON_FOREACH(container, jmember(jget(review->object, "spec"), lists[i]))
            admit_container(review, container, lists[i], index++, &context->cluster);
    }
    return ADMIT_ANSWERED;
}
