#include "controller/enforcement/reconcile.h"

#include "base/text.h"
#include "cluster/cluster.h"
#include "cluster/enforcement.h"
#include "controller/enforcement/watches.h"

/* Consumes `value`, which is NULL if nothing is to change. */
static void patch_member(struct kube_reconcile *reconcile, const struct kube_kind *kind,
                         const char *key, json_object *value)
{
    const struct kube_object *object = kube_reconcile_object(reconcile);

    if (!object || !value) {
        json_object_put(value);
        kube_reconcile_done(reconcile, 0);
        return;
    }

    CLEANUP(json) json_object *patch = kube_guarded_patch(object);
    jset(patch, key, value);
    kube_reconcile_patch(reconcile, kind, object, NULL, patch);
}

static json_object *webhooks_update(const struct cluster *cluster)
{
    const struct text_record *record =
        kube_cache_get(cluster->webhooks, WEBHOOK_CONFIGURATION_NAME);

    if (!record)
        return NULL;
    return enforcement_update_webhooks(record->text, &cluster->catalog, &cluster->settings);
}

static void reconcile_pod_webhook(struct kube_reconcile *reconcile)
{
    patch_member(reconcile, &webhook_configuration_kind, "webhooks",
                 webhooks_update(reconcile->userdata));
}

static void reconcile_policy(struct kube_reconcile *reconcile)
{
    const struct cluster *cluster = reconcile->userdata;
    const struct text_record *policy = kube_reconcile_object(reconcile);
    CLEANUP(json) json_object *pending_webhooks = webhooks_update(cluster);
    json_object *validations = NULL;

    /* The webhook goes first: the policy refuses a pod that the webhook has not seen. */
    if (policy && text_equal(reconcile->key, SLOTS_POLICY_NAME) && !pending_webhooks)
        validations = enforcement_update_validations(policy->text, &cluster->catalog);
    patch_member(reconcile, &policy_kind, "spec", jnonempty(JOBJ({"validations", validations})));
}

const struct kube_reconciler pod_webhook_reconciler = {"podwebhook", pod_webhook_watches,
                                                       reconcile_pod_webhook};
const struct kube_reconciler policy_reconciler = {"policy", policy_watches, reconcile_policy};
