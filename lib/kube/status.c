#include "kube/status.h"

#include "base/text.h"

void kube_reconcile_update_status(struct kube_reconcile *reconcile,
                                  const struct kube_status_update *update)
{
    CLEANUP(json) json_object *before = NULL;
    CLEANUP(json) json_object *after = fields_encode(update->fields, update->after);

    before =
        update->before ? fields_encode(update->fields, update->before) : json_object_new_object();
    json_object *difference = json_merge_diff(before, after);
    if (!difference) {
        kube_reconcile_done(reconcile, update->look_again_at);
        return;
    }

    CLEANUP(json) json_object *patch = kube_guarded_patch(update->object);
    jset(patch, "status", difference);
    kube_reconcile_announce(reconcile, update->announcement);
    kube_reconcile_patch(reconcile, update->kind, update->object, "status", patch);
}

struct kube_announcement kube_announce_condition(struct conditions before, struct conditions after,
                                                 const char *type, bool warning)
{
    const struct condition *old = conditions_find(before, type);
    const struct condition *new = conditions_find(after, type);

    if (!new ||
        (old && text_equal(old->reason, new->reason) && text_equal(old->message, new->message)))
        return (struct kube_announcement){0};
    return (struct kube_announcement){new->reason, new->message, warning};
}
