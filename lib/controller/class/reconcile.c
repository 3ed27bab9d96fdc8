#include "controller/class/reconcile.h"

#include <string.h>

#include "api/group.h"
#include "base/clock.h"
#include "cluster/demand.h"
#include "cluster/dra.h"
#include "cluster/enforcement.h"
#include "controller/class/decide.h"
#include "controller/class/shares.h"
#include "controller/class/watches.h"
#include "kube/status.h"

/* Of the claims that hold or use the class's GPUs, the first by key; or NULL. */
static const struct gpu_claim *first_user(const struct cluster *cluster,
                                          const struct gpu_class *class)
{
    const struct gpu_claim *first = NULL;

    MAP_FOREACH(entry, kube_cache_by_index(cluster->claims, CLAIMS_BY_CLASS, class->meta.name)) {
        const struct gpu_claim *claim = entry->value;
        if (claim->status.node && (!first || strcmp(claim->meta.key, first->meta.key) < 0))
            first = claim;
    }
    return first;
}

static struct obstacle find_gap(const struct cluster *cluster, const struct gpu_class *class,
                                struct arena *arena)
{
    const struct text_record *webhooks =
        kube_cache_get(cluster->webhooks, WEBHOOK_CONFIGURATION_NAME);
    const struct text_record *policy = kube_cache_get(cluster->policies, SLOTS_POLICY_NAME);
    const struct enforcement_parts parts = {
        .webhooks = webhooks ? webhooks->text : NULL,
        .validations = policy ? policy->text : NULL,
        .policies = kube_cache_all(cluster->policies),
        .bindings = kube_cache_all(cluster->bindings),
    };

    return enforcement_gap(class, &parts, arena);
}

static struct class_observed observe(const struct cluster *cluster, const struct gpu_class *class,
                                     struct arena *arena)
{
    struct class_observed seen = {
        .class = class,
        .gpu_enabled = cluster->settings.gpu_enabled,
        .manages_resource = gpu_catalog_owner(&cluster->catalog, class->resource) == class,
        .order_obstacle = gpu_catalog_check_order(&cluster->catalog, class->meta.name, 1, arena),
        .enforcement_gap = find_gap(cluster, class, arena),
        .now = clock_wall_seconds(),
    };

    if (!seen.order_obstacle.reason)
        seen.order_obstacle = dra_class_obstacle(cluster, class, arena);
    if (class->meta.deleting)
        seen.user = first_user(cluster, class);
    if (seen.manages_resource)
        seen.totals = class_totals(cluster, class);
    class_observe_shares(cluster, &seen, arena);
    return seen;
}

static struct kube_announcement announce(struct conditions before, struct conditions after,
                                         const char *type)
{
    const struct condition *condition = conditions_find(after, type);
    bool is_warning = condition && condition->status != CONDITION_TRUE;

    return kube_announce_condition(before, after, type, is_warning);
}

static void update_status(struct kube_reconcile *reconcile, const struct gpu_class *class,
                          const struct gpu_class_status *status)
{
    const struct conditions before = class->status.conditions;
    struct kube_status_update update = {
        .kind = &class_kind,
        .object = &class->meta,
        .fields = gpu_class_status_fields,
        .before = before.len > 0 ? &class->status : NULL,
        .after = status,
        .announcement = announce(before, status->conditions, CLASS_CONDITION_READY),
    };

    if (!update.announcement.reason)
        update.announcement = announce(before, status->conditions, CLASS_CONDITION_ENFORCED);
    if (!update.announcement.reason)
        update.announcement = announce(before, status->conditions, CLASS_CONDITION_SHARES_FIT);
    if (!update.announcement.reason)
        update.announcement = announce(before, status->conditions, CLASS_CONDITION_PRIORITY_USABLE);
    kube_reconcile_update_status(reconcile, &update);
}

static void reconcile_class(struct kube_reconcile *reconcile)
{
    const struct gpu_class *class = kube_reconcile_object(reconcile);
    CLEANUP(arena) struct arena arena = {0};

    if (!class || (gpu_class_is_dra(class) && dra_state(reconcile->userdata) == DRA_UNREAD)) {
        kube_reconcile_done(reconcile, 0);
        return;
    }

    const struct class_observed seen = observe(reconcile->userdata, class, &arena);
    const struct class_decision decision = class_decide(&seen, &arena);

    switch (decision.action) {
    case CLASS_UPDATE_STATUS:
        update_status(reconcile, class, &decision.status);
        break;
    case CLASS_ADD_FINALIZER:
    case CLASS_REMOVE_FINALIZER:
        kube_reconcile_set_finalizer(reconcile, FINALIZER_CLASS,
                                     decision.action == CLASS_ADD_FINALIZER);
        break;
    }
}

const struct kube_reconciler class_reconciler = {"gpuclass", class_watches, reconcile_class};
