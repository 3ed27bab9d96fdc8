#include "base/quantity.h"
#include "controller/admit.h"
#include "controller/amounts.h"
#include "pod/raw_gpus.h"

/* Requests are taken from limits before any webhook runs, and a GPU needs both. */
static void admit_container(struct admission_review *review, json_object *container,
                            const char *list, size_t index, const struct resolve_context *cluster)
{
    static const char *const sides[] = {"limits", "requests"};
    CLEANUP(arena) struct arena arena = {0};
    struct amounts amounts = amounts_from_list(jget(container, "resources.limits"), &arena);

    for (size_t i = 0; i < amounts.len; i++) {
        const struct amount *gpus = &amounts.items[i];
        const struct gpu_class *class = gpu_catalog_owner(cluster->catalog, gpus->resource);

        if (gpus->count == 0)
            continue;
        raw_gpu_check(
            gpus->resource,
            arena_printf(&arena, "spec.%s[%zu].resources.limits[%s]", list, index, gpus->resource),
            cluster, &review->faults);

        for (size_t side = 0; class && side < ARRAY_LEN(sides); side++) {
            json_object *target = jmember(jget(container, "resources"), sides[side]);
            const char *pointer =
                arena_printf(&arena, "/spec/%s/%zu/resources/%s", list, index, sides[side]);

            if (json_object_is_type(target, json_type_object))
                admission_set(review, target, pointer, class->slot_resource,
                              jstr(quantity_format(quantity_from_milli(gpus->count * 1000)).text));
        }
    }
}

/* The API server keeps the controller's own pods from here, by who asks: labels can be forged. */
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
