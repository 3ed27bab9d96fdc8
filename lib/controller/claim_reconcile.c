#include "api/group.h"
#include "base/clock.h"
#include "base/text.h"
#include "controller/claim_decide.h"
#include "controller/reconcile.h"
#include "controller/vm_record.h"
#include "pod/holder_pod.h"
#include "pod/vm_pod.h"

static struct obstacle find_obstacle(const struct controller *controller,
                                     const struct gpu_claim *claim, struct arena *arena)
{
    if (!controller->settings.gpu_enabled)
        return GPUS_DISABLED;
    if (claim->fault.message)
        return (struct obstacle){
            "InvalidSpec", arena_printf(arena, "%s: %s", claim->fault.path, claim->fault.message)};
    return gpu_catalog_check_order(&controller->catalog, claim->class_name, claim->count, arena);
}

static enum attached_pod_state
observe_attached_pod(const struct pass *pass, const struct gpu_claim *claim, struct arena *arena)
{
    const struct claim_attachment *attached = &claim->status.attached;

    if (!attached->pod_uid || text_equal(pass->finished_uid, attached->pod_uid))
        return ATTACHED_POD_OVER;

    const struct pod_record *pod = kube_cache_find(
        pass->controller->pods.cache, claim->meta.namespace, vm_pod_name(attached->vm_name, arena));
    if (pod && text_equal(pod->meta.uid, attached->pod_uid) && !pod->ended)
        return ATTACHED_POD_ALIVE;
    return ATTACHED_POD_SEEMS_OVER;
}

static void update_status(struct pass *pass, const struct gpu_claim *claim,
                          const struct claim_decision *decision)
{
    const struct gpu_claim_status *after = &decision->status;
    const struct condition *bound = conditions_find(after->conditions, CLAIM_CONDITION_BOUND);
    bool is_bad_news = bound && (bound->status != CONDITION_TRUE || after->release_at);
    struct status_update update = {
        .kind = &pass->controller->claims,
        .object = &claim->meta,
        .fields = gpu_claim_status_fields,
        .before = &claim->status,
        .after = after,
        .announcement = announce_change(claim->status.conditions, after->conditions,
                                        CLAIM_CONDITION_BOUND, is_bad_news),
        .look_again_at = decision->look_again_at,
    };

    /* Every new claim passes through this; only one that has lost its hold should hear of it. */
    if (after->phase == CLAIM_PENDING && text_equal(update.announcement.reason, "Scheduling"))
        update.announcement.reason = NULL;
    pass_update_status(pass, &update);
}

static bool is_wanted(const struct controller *controller, const struct gpu_claim *claim)
{
    MAP_FOREACH(entry,
                kube_cache_by_index(controller->vms.cache, VMS_BY_CLAIM_KEY, claim->meta.key)) {
        const struct vm_record *vm = entry->value;
        if (vm->status.phase == VM_PENDING)
            return true;
    }
    return false;
}

static void create_holder(struct pass *pass, const struct gpu_claim *claim,
                          const struct gpu_class *class)
{
    const struct controller *controller = pass->controller;
    CLEANUP(json) json_object *rules = json_object_new_array();

    MAP_FOREACH(entry, kube_cache_by_index(controller->limit_ranges.cache,
                                           LIMIT_RANGES_BY_NAMESPACE, claim->meta.namespace)) {
        const struct text_record *range = entry->value;
        CLEANUP(json) json_object *limits = json_from_text(range->text);

        JSON_FOREACH(rule, limits)
            jappend(rules, json_object_get(rule));
    }

    CLEANUP(json) json_object *pod = holder_pod_build(claim, class, rules, &controller->settings);
    pass_create_pod(pass, pod);
}

static void share_holder(struct pass *pass, const struct gpu_claim *claim,
                         const struct pod_record *holder, struct arena *arena)
{
    const struct claim_attachment *attached = &claim->status.attached;
    CLEANUP(json) json_object *patch = kube_guarded_patch(&holder->meta);
    json_object *guest = JOBJ({"apiVersion", jstr("v1")}, {"kind", jstr("Pod")},
                              {"name", jstr(vm_pod_name(attached->vm_name, arena))},
                              {"uid", jstr(attached->pod_uid)});

    jset(jget(patch, "metadata"), "ownerReferences",
         JARR(kube_controller_reference(&gpu_claim_resource, &claim->meta), guest));
    pass_patch(pass, &pass->controller->pods, &holder->meta, NULL, patch);
}

void claim_reconcile(struct pass *pass)
{
    const struct controller *controller = pass->controller;
    const struct gpu_claim *claim = kube_cache_get(controller->claims.cache, pass->key);
    CLEANUP(arena) struct arena arena = {0};

    if (!claim) {
        pass_finish(pass, 0);
        return;
    }

    const struct claim_attachment *attached = &claim->status.attached;
    const char *holder_name = holder_pod_name(&claim->meta, &arena);
    const struct gpu_class *class = gpu_catalog_find(&controller->catalog, claim->class_name);
    const struct obstacle obstacle = find_obstacle(controller, claim, &arena);
    const struct claim_observed seen = {
        .claim = claim,
        .holder = kube_cache_find(controller->pods.cache, claim->meta.namespace, holder_name),
        .attached_pod = observe_attached_pod(pass, claim, &arena),
        .obstacle = obstacle,
        .placement = obstacle.reason ? NULL : holder_placement_hash(claim, class, &arena),
        .refusal = pass->refusal,
        .class_max_idle = class ? class->max_idle : 0,
        .wanted = is_wanted(controller, claim),
        .now = clock_wall_seconds(),
    };
    struct claim_decision decision = claim_decide(&seen, &arena);

    switch (decision.action) {
    case CLAIM_UPDATE_STATUS:
        update_status(pass, claim, &decision);
        break;
    case CLAIM_ADD_FINALIZER:
    case CLAIM_REMOVE_FINALIZER:
        pass_set_finalizer(pass, &claim->meta, FINALIZER_CLAIM,
                           decision.action == CLAIM_ADD_FINALIZER);
        break;
    case CLAIM_CREATE_HOLDER:
        create_holder(pass, claim, class);
        break;
    case CLAIM_DELETE_HOLDER:
        pass_delete_pod(pass, seen.holder, true);
        break;
    case CLAIM_SHARE_HOLDER:
        share_holder(pass, claim, seen.holder, &arena);
        break;
    case CLAIM_CONFIRM_POD_OVER:
        pass_confirm_pod(pass, claim->meta.namespace, vm_pod_name(attached->vm_name, &arena),
                         attached->pod_uid);
        break;
    }
}
