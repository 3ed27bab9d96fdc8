#include "api/group.h"
#include "base/clock.h"
#include "base/text.h"
#include "controller/claim_report.h"
#include "controller/line_keeper.h"
#include "controller/lookups.h"
#include "controller/reconcile.h"
#include "controller/shortage.h"
#include "pod/holder_pod.h"
#include "pod/vm_pod.h"
#include "resolve/placement.h"

static struct obstacle find_obstacle(const struct controller *controller,
                                     const struct gpu_claim *claim, struct arena *arena)
{
    if (!controller->settings.gpu_enabled)
        return GPUS_DISABLED;
    if (claim->fault.message)
        return (struct obstacle){
            REASON_INVALID_SPEC,
            arena_printf(arena, "%s: %s", claim->fault.path, claim->fault.message)};
    return gpu_catalog_check_order(&controller->catalog, claim->class_name, claim->count, arena);
}

static enum attached_pod_state observe_attached_pod(const struct pass *pass,
                                                    const struct gpu_claim *claim)
{
    const char *pod_uid = claim->status.attached.pod_uid;

    if (!pod_uid || text_equal(pass->finished_uid, pod_uid))
        return ATTACHED_POD_OVER;
    return attached_pod_of(pass->controller, claim) ? ATTACHED_POD_ALIVE : ATTACHED_POD_SEEMS_OVER;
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

static void observe_shortage(const struct controller *controller, struct claim_observed *seen)
{
    const struct pod_record *candidate = seen->holders.candidate;
    const struct pod_record *present = seen->holders.keeper;
    const char *place = gpu_claim_place(seen->claim);

    if (candidate && candidate->node) {
        seen->candidate_overbooks =
            shortage_on(controller, candidate->node, seen->claim, candidate) != SHORTAGE_NONE;
        seen->offer_is_falling = offer_is_falling(controller, candidate->node, seen->claim);
        if (!present && text_equal(candidate->node, place))
            present = candidate;
    }
    if (place)
        seen->shortage = shortage_on(controller, place, seen->claim, present);
}

static struct claim_observed observe(const struct pass *pass, const struct gpu_claim *claim,
                                     struct arena *arena)
{
    const struct controller *controller = pass->controller;
    struct claim_observed seen = {
        .claim = claim,
        .class = gpu_catalog_find(&controller->catalog, claim->class_name),
        .holders = holders_of(controller, claim),
        .turn = line_keeper_turn(controller->line, claim),
        .attached_pod = observe_attached_pod(pass, claim),
        .obstacle = find_obstacle(controller, claim, arena),
        .refusal = pass->refusal,
        .wanted = is_wanted(controller, claim),
        .loss_grace_seconds = controller->settings.loss_grace_ms / SECOND_MS,
        .now = clock_wall_seconds(),
    };

    if (!seen.obstacle.reason && seen.holders.candidate)
        seen.placement = holder_placement_hash(claim, seen.class, arena);
    observe_shortage(controller, &seen);
    return seen;
}

static void update_status(struct pass *pass, const struct gpu_claim *claim,
                          const struct claim_decision *decision)
{
    struct status_update update = {
        .kind = &pass->controller->claims,
        .object = &claim->meta,
        .fields = gpu_claim_status_fields,
        .before = &claim->status,
        .after = &decision->status,
        .announcement = announce_change(claim->status.conditions, decision->status.conditions,
                                        CLAIM_CONDITION_BOUND, decision->is_warning),
        .look_again_at = decision->look_again_at,
    };

    if (reason_from_name(update.announcement.reason) == REASON_SCHEDULING)
        update.announcement.reason = NULL;
    pass_update_status(pass, &update);
}

static void create_holder(struct pass *pass, const struct claim_observed *seen)
{
    CLEANUP(json)
    json_object *pod = holder_pod_build(seen->claim, seen->class, seen->holders.next_serial,
                                        &pass->controller->settings);

    pass_create_pod(pass, pod);
}

/* A claim with no hold takes any that the scheduler finds. One that moves needs this very node. */
static void open_holder(struct pass *pass, const struct pod_record *holder, struct turn turn)
{
    CLEANUP(json) json_object *patch = pod_record_ungate(holder);

    if (turn.node) {
        json_object *affinity = affinity_from_text(holder->affinity);

        if (turn.kind == TURN_MOVE)
            affinity_require_node(affinity, turn.node);
        else
            affinity_prefer_node(affinity, turn.node);
        jset(jget(patch, "spec"), "affinity", affinity);
        jset(jget(patch, "metadata"), "annotations",
             JOBJ({ANNOTATION_DESTINATION, jstr(turn.node)}));
    }
    pass_patch(pass, &pass->controller->pods, &holder->meta, NULL, patch);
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
    const struct claim_observed seen = observe(pass, claim, &arena);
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
        create_holder(pass, &seen);
        break;
    case CLAIM_OPEN_HOLDER:
        open_holder(pass, decision.holder, seen.turn);
        break;
    case CLAIM_DELETE_HOLDER:
        pass_delete_pod(pass, decision.holder, true);
        break;
    case CLAIM_SHARE_HOLDER:
        share_holder(pass, claim, decision.holder, &arena);
        break;
    case CLAIM_CONFIRM_POD_OVER:
        pass_confirm_pod(pass, claim->meta.namespace, vm_pod_name(attached->vm_name, &arena),
                         attached->pod_uid);
        break;
    }
}
