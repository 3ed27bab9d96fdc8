#include <inttypes.h>

#include "api/group.h"
#include "base/text.h"
#include "controller/demand.h"
#include "controller/reconcile.h"
#include "controller/watches.h"

/* The total over all classes is there for quotas; the slots do the limiting. */
#define NEVER_SHORT "1M"

static void offer(json_object *offers, const struct controller *controller,
                  const struct node_record *node, const struct gpu_class *class)
{
    char text[24];

    text_format(text, sizeof(text), "%" PRId64, offer_due(controller, node, class));
    jset(offers, class->slot_resource, jstr(text));
    jset(offers, RESOURCE_ALL_SLOTS, jstr(NEVER_SHORT));
}

static json_object *wanted_offers(const struct controller *controller,
                                  const struct node_record *node)
{
    json_object *offers = json_object_new_object();

    for (size_t i = 0; i < controller->catalog.len; i++) {
        const struct gpu_class *class = controller->catalog.classes[i];

        if (amounts_find(node->allocatable, class->resource) &&
            gpu_catalog_owner(&controller->catalog, class->resource) == class)
            offer(offers, controller, node, class);
    }

    /* Any other slot has no GPUs behind it. Its key goes to 0 rather than away, since the kubelet
     * ignores a request for one that its node lacks. */
    for (size_t i = 0; i < node->allocatable.len; i++) {
        const char *resource = node->allocatable.items[i].resource;

        if (text_starts_with(resource, SLOT_PREFIX) && !jmember(offers, resource))
            offer(offers, controller, node, &(const struct gpu_class){.slot_resource = resource});
    }
    return offers;
}

static bool offers_already(const struct node_record *node, json_object *offers)
{
    CLEANUP(arena) struct arena arena = {0};
    struct amounts wanted = amounts_from_list(offers, &arena);

    for (size_t i = 0; i < wanted.len; i++) {
        const struct amount *offered = amounts_find(node->allocatable, wanted.items[i].resource);
        if (!offered || offered->count != wanted.items[i].count)
            return false;
    }
    return true;
}

void node_reconcile(struct pass *pass)
{
    struct controller *controller = pass->controller;
    const struct node_record *node = kube_cache_get(controller->nodes.cache, pass->key);
    CLEANUP(json) json_object *offers = node ? wanted_offers(controller, node) : NULL;

    if (!node || offers_already(node, offers)) {
        enqueue_claims_on(controller, pass->key);
        pass_finish(pass, 0);
        return;
    }

    /* The kubelet would copy capacity to allocatable only later, and reverts allocatable alone. */
    CLEANUP(json) json_object *patch = kube_guarded_patch(&node->meta);
    jset(patch, "status",
         JOBJ({"capacity", json_object_get(offers)}, {"allocatable", json_object_get(offers)}));
    pass_patch(pass, &controller->nodes, &node->meta, "status", patch);
}
