#include <string.h>

#include "api/gpu_claim.h"
#include "api/group.h"
#include "base/clock.h"
#include "controller/demand.h"
#include "controller/reconcile.h"

#define CONDITION_READY "Ready"

/* Of the claims that hold or use the class's GPUs, the first by key; or NULL. */
static const struct gpu_claim *first_user(const struct controller *controller,
                                          const struct gpu_class *class)
{
    const struct gpu_claim *first = NULL;

    MAP_FOREACH(entry,
                kube_cache_by_index(controller->claims.cache, CLAIMS_BY_CLASS, class->meta.name)) {
        const struct gpu_claim *claim = entry->value;
        if (claim->status.node && (!first || strcmp(claim->meta.key, first->meta.key) < 0))
            first = claim;
    }
    return first;
}

static struct gpu_class_status count_gpus(const struct controller *controller,
                                          const struct gpu_class *class)
{
    struct gpu_class_status status = {0};

    if (gpu_catalog_owner(&controller->catalog, class->resource) != class)
        return status;

    MAP_FOREACH(entry, kube_cache_all(controller->nodes.cache)) {
        const struct node_record *node = entry->value;
        gpu_class_count_node(&status, amounts_count(node->allocatable, class->resource),
                             demand_on(controller, node->meta.name, class));
    }

    struct gpu_demand unbound = demand_on(controller, NO_NODE, class);
    status.waiting = unbound.slots + unbound.uncovered;
    return status;
}

static struct obstacle find_obstacle(const struct controller *controller,
                                     const struct gpu_class *class, int64_t capacity,
                                     struct arena *arena)
{
    const struct gpu_claim *user = class->meta.deleting ? first_user(controller, class) : NULL;

    if (!controller->settings.gpu_enabled)
        return GPUS_DISABLED;
    if (user)
        return (struct obstacle){
            "DeletionWaits",
            arena_printf(arena, "The class will be deleted once no claim holds its GPUs; %s does.",
                         user->meta.key)};

    struct obstacle obstacle =
        gpu_catalog_check_order(&controller->catalog, class->meta.name, 1, arena);
    if (!obstacle.reason && capacity == 0)
        return (struct obstacle){"NoGPUs",
                                 arena_printf(arena, "No node offers %s.", class->resource)};
    return obstacle;
}

static void update_status(struct pass *pass, const struct gpu_class *class)
{
    CLEANUP(arena) struct arena arena = {0};
    const struct conditions before = class->status.conditions;
    struct gpu_class_status status = count_gpus(pass->controller, class);
    struct obstacle obstacle = find_obstacle(pass->controller, class, status.capacity, &arena);
    const struct condition ready = {
        .type = CONDITION_READY,
        .status = obstacle.reason ? CONDITION_FALSE : CONDITION_TRUE,
        .reason = obstacle.reason ? obstacle.reason : "Ready",
        .message = obstacle.reason ? obstacle.message : "The class takes orders.",
        .changed_at = clock_wall_seconds(),
    };

    status.conditions = conditions_with(before, ready, &arena);
    const struct status_update update = {
        .kind = &pass->controller->classes,
        .object = &class->meta,
        .fields = gpu_class_status_fields,
        .before = before.len > 0 ? &class->status : NULL,
        .after = &status,
        .announcement =
            announce_change(before, status.conditions, CONDITION_READY, obstacle.reason != NULL),
    };
    pass_update_status(pass, &update);
}

/* Without its class nothing would add slots to rivals' pods, so a hold keeps the class alive. */
void class_reconcile(struct pass *pass)
{
    const struct controller *controller = pass->controller;
    const struct gpu_class *class = kube_cache_get(controller->classes.cache, pass->key);

    if (!class) {
        pass_finish(pass, 0);
        return;
    }

    bool has_finalizer = kube_object_has_finalizer(&class->meta, FINALIZER_CLASS);
    bool serves = gpu_catalog_owner(&controller->catalog, class->resource) == class;
    bool is_needed = serves && first_user(controller, class);

    if (class->meta.deleting && has_finalizer && !is_needed)
        pass_set_finalizer(pass, &class->meta, FINALIZER_CLASS, false);
    else if (!class->meta.deleting && !has_finalizer && serves)
        pass_set_finalizer(pass, &class->meta, FINALIZER_CLASS, true);
    else
        update_status(pass, class);
}
