#include "controller/slots/reconcile.h"

#include "controller/slots/decide.h"
#include "controller/slots/watches.h"

static void reconcile_node(struct kube_reconcile *reconcile)
{
    const struct node_record *node = kube_reconcile_object(reconcile);
    CLEANUP(json) json_object *offers = node ? slots_decide(reconcile->userdata, node) : NULL;

    if (!offers) {
        kube_reconcile_done(reconcile, 0);
        return;
    }

    /* Both lists are written. The kubelet would copy capacity to allocatable only later, and it
     * reverts a change to allocatable alone. */
    CLEANUP(json) json_object *patch = kube_guarded_patch(&node->meta);
    jset(patch, "status",
         JOBJ({"capacity", json_object_get(offers)}, {"allocatable", json_object_get(offers)}));
    kube_reconcile_patch(reconcile, &node_kind, &node->meta, "status", patch);
}

const struct kube_reconciler slots_reconciler = {"node", slots_watches, reconcile_node};
