#include <string.h>

#include "api/gpu_claim.h"
#include "api/group.h"
#include "base/clock.h"
#include "controller/demand.h"
#include "controller/enforcement.h"
#include "controller/reconcile.h"

#define CONDITION_READY "Ready"
#define CONDITION_ENFORCED "Enforced"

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
            REASON_DELETION_WAITS,
            arena_printf(arena, "The class will be deleted once no claim holds its GPUs; %s does.",
                         user->meta.key)};

    struct obstacle obstacle =
        gpu_catalog_check_order(&controller->catalog, class->meta.name, 1, arena);
    if (!obstacle.reason && capacity == 0)
        return (struct obstacle){REASON_NO_GPUS,
                                 arena_printf(arena, "No node offers %s.", class->resource)};
    return obstacle;
}

static struct obstacle find_gap(const struct controller *controller, const struct gpu_class *class,
                                struct arena *arena)
{
    const struct text_record *webhooks =
        kube_cache_get(controller->webhooks.cache, WEBHOOK_CONFIGURATION_NAME);
    const struct text_record *policy =
        kube_cache_get(controller->policies.cache, SLOTS_POLICY_NAME);
    const struct enforcement_parts parts = {
        .webhooks = webhooks ? webhooks->text : NULL,
        .validations = policy ? policy->text : NULL,
        .policies = kube_cache_all(controller->policies.cache),
        .bindings = kube_cache_all(controller->bindings.cache),
    };

    return controller->settings.gpu_enabled ? enforcement_gap(class, &parts, arena) : GPUS_DISABLED;
}

/* True, with the reason `type` and that message, unless there is an obstacle. */
static struct condition condition_unless(const char *type, const char *message,
                                         struct obstacle obstacle)
{
    return (struct condition){
        .type = type,
        .status = obstacle.reason ? CONDITION_FALSE : CONDITION_TRUE,
        .reason = obstacle.reason ? reason_name(obstacle.reason) : type,
        .message = obstacle.reason ? obstacle.message : message,
        .changed_at = clock_wall_seconds(),
    };
}

static void update_status(struct pass *pass, const struct gpu_class *class)
{
    CLEANUP(arena) struct arena arena = {0};
    const struct conditions before = class->status.conditions;
    struct gpu_class_status status = count_gpus(pass->controller, class);
    struct obstacle obstacle = find_obstacle(pass->controller, class, status.capacity, &arena);
    struct obstacle gap = find_gap(pass->controller, class, &arena);
    struct condition ready = condition_unless(CONDITION_READY, "The class takes orders.", obstacle);
    struct condition enforced =
        condition_unless(CONDITION_ENFORCED, "Other pods cannot take its held GPUs.", gap);

    status.conditions = conditions_with(conditions_with(before, ready, &arena), enforced, &arena);
    struct status_update update = {
        .kind = &pass->controller->classes,
        .object = &class->meta,
        .fields = gpu_class_status_fields,
        .before = before.len > 0 ? &class->status : NULL,
        .after = &status,
        .announcement = announce_change(before, status.conditions, CONDITION_READY,
                                        obstacle.reason != REASON_NONE),
    };
    if (!update.announcement.reason)
        update.announcement = announce_change(before, status.conditions, CONDITION_ENFORCED,
                                              gap.reason != REASON_NONE);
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
