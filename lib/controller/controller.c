#include "controller/controller.h"

#include "api/gpu_claim.h"
#include "api/vm.h"
#include "base/clock.h"
#include "base/timer.h"
#include "controller/budget.h"
#include "controller/enforcement.h"
#include "controller/line_keeper.h"
#include "controller/pass_metrics.h"
#include "controller/reconcile.h"
#include "controller/watches.h"
#include "pod/parts.h"

/* Short, because a refused pod is only ever retried by the clock. */
#define LONGEST_BACKOFF_MS (30 * SECOND_MS)
#define RESYNC_MS (600 * MINUTE_MS)

enum {
    PASSES_PER_KIND = 32
};

bool controller_synced(const struct controller *controller)
{
    for (int i = 0; i < KIND_COUNT; i++) {
        if (controller->kinds[i].informer && !kube_cache_position(controller->kinds[i].cache))
            return false;
    }
    return true;
}

static void on_listed(void *userdata)
{
    struct controller *controller = userdata;

    if (controller->on_synced && controller_synced(controller))
        STEAL(controller->on_synced)(controller->userdata);
}

static void resync(void *userdata)
{
    struct controller *controller = userdata;

    for (int i = 0; i < KIND_COUNT; i++) {
        struct kind *kind = &controller->kinds[i];
        if (!kind->queue || !controller->active)
            continue;
        MAP_FOREACH(entry, kube_cache_all(kind->cache))
            workqueue_add_chore(kind->queue, entry->key);
    }
    timer_start(controller->resync, RESYNC_MS);
}

#define ADMISSION "admissionregistration.k8s.io/v1"
#define KIND(member) offsetof(struct controller, member)
#define RESOURCE(...) (&(const struct kube_resource){__VA_ARGS__})
#define RELATED(index)                                                     \
    .offset = KIND(related[index]), .resource = &related_resources[index], \
    .type = &related_cache_types[index]

static const struct kind_plan {
    size_t offset;
    const char *name;
    const struct kube_resource *resource;
    const struct kube_cache_type *type;
    void (*reconcile)(struct pass *pass);
    const char *field_selector;
    const char *label_selector;
    /* Without GPUs there is no right to read these. Claims and classes are still watched, so that
     * their deletion finishes. */
    bool only_with_gpus;
    bool may_be_absent;
} kind_plans[KIND_COUNT] = {
    {KIND(vms), "virtualmachine", &vm_resource, &vm_cache_type, .reconcile = vm_reconcile},
    {KIND(pods), "pod", &pod_resource, &pod_cache_type, .reconcile = NULL},
    {KIND(claims), "gpuclaim", &gpu_claim_resource, &claim_cache_type,
     .reconcile = claim_reconcile},
    {KIND(classes), "gpuclass", &gpu_class_resource, &class_cache_type,
     .reconcile = class_reconcile},
    {KIND(nodes), "node", RESOURCE("v1", "Node", "nodes"), &node_cache_type, node_reconcile,
     .only_with_gpus = true},
    {KIND(limit_ranges), "limitrange", RESOURCE("v1", "LimitRange", "limitranges"),
     &limit_range_cache_type, .reconcile = NULL},
    {KIND(quotas), "resourcequota", RESOURCE("v1", "ResourceQuota", "resourcequotas"),
     &quota_cache_type, .only_with_gpus = true},
    {KIND(webhooks), "podwebhook",
     RESOURCE(ADMISSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations"),
     &enforcement_cache_type, webhooks_reconcile, "metadata.name=" WEBHOOK_CONFIGURATION_NAME,
     .only_with_gpus = true},
    {KIND(policies), "policy",
     RESOURCE(ADMISSION, "ValidatingAdmissionPolicy", "validatingadmissionpolicies"),
     &enforcement_cache_type, policy_reconcile, .label_selector = POLICY_SELECTOR,
     .only_with_gpus = true},
    {KIND(bindings), "binding",
     RESOURCE(ADMISSION, "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings"),
     &enforcement_cache_type, .label_selector = POLICY_SELECTOR, .only_with_gpus = true},
    {RELATED(RELATED_VOLUME_CLAIM), .name = "persistentvolumeclaim"},
    {RELATED(RELATED_VOLUME), .name = "persistentvolume", .only_with_gpus = true},
    {RELATED(RELATED_DATA_VOLUME), .name = "datavolume", .may_be_absent = true},
    {RELATED(RELATED_ATTACHMENT), .name = "attachment", .may_be_absent = true},
};

static void set_up(struct controller *controller, const struct kind_plan *plan)
{
    struct kind *kind = (struct kind *)((char *)controller + plan->offset);
    bool is_virtink = kind == &controller->vms && controller->settings.serves_virtink;
    const struct workqueue_options queue = {plan->name, PASSES_PER_KIND, LONGEST_BACKOFF_MS,
                                            pass_begin, kind};
    const struct kube_informer_options watched = {
        .resource = is_virtink ? &virtink_vm_resource : plan->resource,
        .may_be_absent = plan->may_be_absent,
        .label_selector = plan->label_selector,
        .field_selector = plan->field_selector,
        .on_listed = on_listed,
        .userdata = controller,
    };

    kind->controller = controller;
    kind->resource = watched.resource;
    kind->name = plan->name;
    kind->reconcile = plan->reconcile;
    kind->cache = kube_cache_new(plan->type, controller);
    if (plan->reconcile) {
        kind->queue = workqueue_new(kube_client_loop(controller->client), &queue);
        pass_metrics_init(kind, PASSES_PER_KIND);
    }
    if (!plan->only_with_gpus || controller->settings.gpu_enabled)
        kind->informer = kube_informer_start(controller->client, kind->cache, &watched);
}

struct controller *controller_new(struct kube_client *client, const struct pod_settings *settings,
                                  void (*on_synced)(void *userdata), void *userdata)
{
    struct controller *controller = NEW(struct controller);

    controller->client = client;
    controller->settings = *settings;
    controller->on_synced = on_synced;
    controller->userdata = userdata;
    controller->events = kube_events_new(client, "davit-controller");
    controller->line = line_keeper_new(controller);
    controller->resync = timer_new(kube_client_loop(client), resync, controller);
    for (int i = 0; i < KIND_COUNT; i++)
        set_up(controller, &kind_plans[i]);
    return controller;
}

void controller_set_active(struct controller *controller, bool active)
{
    /* A standby queues nothing, or it would keep the key of every object that ever was. */
    controller->active = active;
    line_keeper_plan_now(controller->line);
    if (active)
        resync(controller);

    for (int i = 0; i < KIND_COUNT; i++) {
        if (controller->kinds[i].queue)
            workqueue_set_paused(controller->kinds[i].queue, !active);
    }
}

bool controller_idle(const struct controller *controller)
{
    for (int i = 0; i < KIND_COUNT; i++) {
        if (controller->kinds[i].queue && workqueue_running(controller->kinds[i].queue) > 0)
            return false;
    }
    return kube_events_idle(controller->events);
}

void controller_stop(struct controller *controller)
{
    if (!controller)
        return;
    controller_set_active(controller, false);
    kube_events_free(STEAL(controller->events));
    for (int i = 0; i < KIND_COUNT; i++)
        kube_informer_free(STEAL(controller->kinds[i].informer));
}

void controller_free(struct controller *controller)
{
    if (!controller)
        return;
    for (int i = 0; i < KIND_COUNT; i++) {
        workqueue_free(controller->kinds[i].queue);
        kube_cache_free(controller->kinds[i].cache);
    }
    map_clear(&controller->departed, kube_object_free);
    map_clear(&controller->unborn_pods, kube_object_free);
    line_keeper_free(controller->line);
    timer_free(controller->resync);
    free(controller->catalog.classes);
    free(controller);
}
