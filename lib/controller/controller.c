#include "controller/controller.h"

#include "api/gpu_claim.h"
#include "api/vm.h"
#include "base/clock.h"
#include "base/timer.h"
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

static const struct gpu_claim *find_claim(const struct vm *vm, const char *name, void *userdata)
{
    const struct controller *controller = userdata;

    return kube_cache_find(controller->claims.cache, vm->meta->namespace, name);
}

struct resolve_context controller_resolve_context(struct controller *controller)
{
    return (struct resolve_context){&controller->settings, &controller->catalog, find_claim,
                                    controller};
}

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
        if (kind->queue)
            kind_enqueue_all(kind, kube_cache_all(kind->cache));
    }
    timer_start(controller->resync, RESYNC_MS);
}

static void set_up(struct controller *controller, struct kind *kind, const char *name,
                   const struct kube_resource *resource, const struct kube_cache_type *type,
                   void (*reconcile)(struct pass *pass))
{
    const struct workqueue_options queue = {name, PASSES_PER_KIND, LONGEST_BACKOFF_MS, pass_begin,
                                            kind};
    const struct kube_informer_options watched = {
        .resource = resource,
        .on_listed = on_listed,
        .userdata = controller,
    };

    kind->controller = controller;
    kind->resource = resource;
    kind->name = name;
    kind->reconcile = reconcile;
    kind->cache = kube_cache_new(type, controller);
    if (reconcile) {
        kind->queue = workqueue_new(kube_client_loop(controller->client), &queue);
        pass_metrics_init(kind, PASSES_PER_KIND);
    }

    /* Without GPUs there is no right to read nodes. Claims and classes are still watched, so that
     * their deletion finishes. */
    if (kind != &controller->nodes || controller->settings.gpu_enabled)
        kind->informer = kube_informer_start(controller->client, kind->cache, &watched);
}

struct controller *controller_new(struct kube_client *client, const struct pod_settings *settings,
                                  void (*on_synced)(void *userdata), void *userdata)
{
    static const struct kube_resource node_resource = {"v1", "Node", "nodes"};
    struct controller *controller = NEW(struct controller);

    controller->client = client;
    controller->settings = *settings;
    controller->on_synced = on_synced;
    controller->userdata = userdata;
    controller->events = kube_events_new(client, "davit-controller");
    controller->resync = timer_new(kube_client_loop(client), resync, controller);

    set_up(controller, &controller->vms, "virtualmachine", &vm_resource, &vm_cache_type,
           vm_reconcile);
    set_up(controller, &controller->pods, "pod", &pod_resource, &pod_cache_type, NULL);
    set_up(controller, &controller->claims, "gpuclaim", &gpu_claim_resource, &claim_cache_type,
           claim_reconcile);
    set_up(controller, &controller->classes, "gpuclass", &gpu_class_resource, &class_cache_type,
           class_reconcile);
    set_up(controller, &controller->nodes, "node", &node_resource, &node_cache_type,
           node_reconcile);
    return controller;
}

void controller_set_active(struct controller *controller, bool active)
{
    /* A standby queues nothing, or it would keep the key of every object that ever was. */
    controller->active = active;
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
    timer_free(controller->resync);
    free(controller->catalog.classes);
    free(controller);
}
