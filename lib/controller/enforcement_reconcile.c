#include "base/text.h"
#include "controller/enforcement.h"
#include "controller/reconcile.h"

/* Consumes `value`, which is NULL if nothing is to change. */
static void patch_member(struct pass *pass, struct kind *kind, const struct text_record *record,
                         const char *key, json_object *value)
{
    if (!record || !value) {
        pass_finish(pass, 0);
        return;
    }

    CLEANUP(json) json_object *patch = kube_guarded_patch(&record->meta);
    jset(patch, key, value);
    pass_patch(pass, kind, &record->meta, NULL, patch);
}

static json_object *webhooks_update(const struct controller *controller)
{
    const struct text_record *record =
        kube_cache_get(controller->webhooks.cache, WEBHOOK_CONFIGURATION_NAME);

    return record ? enforcement_update_webhooks(record->text, &controller->catalog,
                                                &controller->settings)
                  : NULL;
}

void webhooks_reconcile(struct pass *pass)
{
    struct kind *kind = &pass->controller->webhooks;

    patch_member(pass, kind, kube_cache_get(kind->cache, pass->key), "webhooks",
                 webhooks_update(pass->controller));
}

void policy_reconcile(struct pass *pass)
{
    struct kind *kind = &pass->controller->policies;
    const struct text_record *record = kube_cache_get(kind->cache, pass->key);
    CLEANUP(json) json_object *pending = webhooks_update(pass->controller);
    json_object *validations = NULL;

    /* The webhook goes first: the policy refuses a pod that the webhook has not seen. */
    if (record && text_equal(pass->key, SLOTS_POLICY_NAME) && !pending)
        validations = enforcement_update_validations(record->text, &pass->controller->catalog);
    patch_member(pass, kind, record, "spec", jnonempty(JOBJ({"validations", validations})));
}
