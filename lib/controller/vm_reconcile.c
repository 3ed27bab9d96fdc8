#include "api/gpu_claim.h"
#include "api/group.h"
#include "base/clock.h"
#include "base/text.h"
#include "controller/disk_users.h"
#include "controller/lookups.h"
#include "controller/reconcile.h"
#include "controller/vm_decide.h"
#include "controller/vm_power.h"
#include "controller/vm_report.h"
#include "pod/vm_pod.h"

/* The observation, and what applying the decision needs beyond it. */
struct vm_turn {
    struct arena arena;
    struct vm_observed seen;
    struct vm spec;
    struct resolved_vm resolved;
};

static void vm_turn_cleanup(struct vm_turn *turn)
{
    arena_cleanup(&turn->arena);
}

static struct obstacle resolve(struct controller *controller, struct vm_turn *turn)
{
    const struct vm_record *vm = turn->seen.vm;
    const struct resolve_context context = controller_resolve_context(controller);
    CLEANUP(faults) struct faults faults = {0};
    CLEANUP(json) json_object *json = json_from_text(vm->text);
    struct error err;

    if (vm_decode(json, &vm->meta, &turn->spec, &turn->arena, &err) < 0)
        return (struct obstacle){REASON_INVALID_SPEC, arena_strdup(&turn->arena, error_text(&err))};
    return vm_resolve(&turn->spec, &context, &turn->resolved, &faults, &turn->arena);
}

/* In name order, so that two VMs that want the same claims cannot each get some. */
static void observe_claims(struct controller *controller, struct vm_turn *turn)
{
    CLEANUP(string_list) struct string_list names = {0};

    vm_record_claims(turn->seen.vm, &names);
    for (size_t i = 0; i < names.len; i++) {
        const struct gpu_claim *claim = kube_cache_find(
            controller->claims.cache, turn->seen.vm->meta.namespace, names.items[i]);

        if (!text_equal(claim->status.attached.pod_uid, turn->seen.pod->meta.uid)) {
            turn->seen.next_claim = claim;
            return;
        }
    }
}

static void observe(struct pass *pass, const struct vm_record *vm, struct vm_turn *turn)
{
    struct controller *controller = pass->controller;
    const struct pod_record *departed = map_get(&controller->departed, pass->key);
    struct vm_observed *seen = &turn->seen;

    seen->vm = vm;
    seen->pod = kube_cache_find(controller->pods.cache, vm->meta.namespace, vm->pod_name);
    seen->now = clock_wall_seconds();
    seen->slow_start_seconds = controller->settings.slow_start_ms / SECOND_MS;
    seen->refusal = pass->refusal;
    seen->recorded_pod_gone = text_equal(pass->finished_uid, vm->status.pod_uid);
    if (departed && text_equal(departed->meta.uid, vm->status.pod_uid))
        seen->departed = departed;
    if (seen->pod && seen->pod->has_own_gate)
        seen->disks = disks_contest(controller, seen->pod);
    if (!vm_needs_resolving(seen))
        return;

    seen->obstacle = resolve(controller, turn);
    seen->holds = turn->resolved.holds;
    if (seen->pod && !seen->obstacle.reason)
        observe_claims(controller, turn);
    else if (!seen->obstacle.reason)
        seen->obstacle = disks_obstacle(controller, &turn->resolved, &turn->arena);
}

static void update_status(struct pass *pass, const struct vm_record *vm,
                          const struct vm_decision *decision)
{
    const struct conditions before = vm->status.conditions;
    const struct conditions after = decision->status.conditions;
    struct status_update update = {
        .kind = &pass->controller->vms,
        .object = &vm->meta,
        .fields = vm_status_fields,
        .before = &vm->status,
        .after = &decision->status,
        .announcement = announce_change(before, after, VM_CONDITION_READY, decision->is_warning),
        .look_again_at = decision->look_again_at,
    };

    if (decision->ignored_action)
        update.announcement = (struct announcement){reason_name(REASON_POWER_ACTION_IGNORED),
                                                    decision->ignored_action, true};
    if (!update.announcement.reason)
        update.announcement = announce_change(before, after, VM_CONDITION_RESTART_REQUIRED, false);
    if (reason_from_name(update.announcement.reason) == REASON_STARTING ||
        text_empty(update.announcement.message))
        update.announcement.reason = NULL;
    pass_update_status(pass, &update);
}

static void create_pod(struct pass *pass, const struct resolved_vm *resolved)
{
    CLEANUP(json) json_object *pod = vm_pod_build(resolved);

    pass_create_pod(pass, pod);
}

static void attach_claim(struct pass *pass, struct vm_turn *turn, const struct gpu_claim *claim)
{
    const struct kube_object *vm = &turn->seen.vm->meta;
    struct gpu_claim_status status = claim->status;
    const char *message =
        arena_printf(&turn->arena, "Attached to VirtualMachine \"%s\".", vm->name);
    const struct status_update update = {
        .kind = &pass->controller->claims,
        .object = &claim->meta,
        .fields = gpu_claim_status_fields,
        .before = &claim->status,
        .after = &status,
        .announcement = {reason_name(REASON_ATTACHED), message, false},
    };

    status.phase = CLAIM_ATTACHED;
    status.attached =
        (struct claim_attachment){vm->name, vm->uid, turn->seen.pod->meta.uid, turn->seen.now};
    status.idle_since = 0;
    status.release_at = 0;
    pass_update_status(pass, &update);
}

static void ungate_pod(struct pass *pass, const struct pod_record *pod)
{
    CLEANUP(json) json_object *patch = pod_record_ungate(pod);

    pass_patch(pass, &pass->controller->pods, &pod->meta, NULL, patch);
}

static void control_pod(struct pass *pass, const struct pod_record *pod, struct control control)
{
    CLEANUP(json) json_object *patch = kube_guarded_patch(&pod->meta);
    CLEANUP(json) json_object *encoded = fields_encode(control_fields, &control);

    jset(jget(patch, "metadata"), "annotations",
         JOBJ({ANNOTATION_CONTROL, jstr(json_text(encoded))}));
    pass_patch(pass, &pass->controller->pods, &pod->meta, NULL, patch);
}

void vm_reconcile(struct pass *pass)
{
    const struct vm_record *vm = kube_cache_get(pass->controller->vms.cache, pass->key);
    CLEANUP(vm_turn) struct vm_turn turn = {0};

    if (!vm) {
        pass_finish(pass, 0);
        return;
    }

    observe(pass, vm, &turn);
    struct vm_decision decision = vm_decide(&turn.seen, &turn.arena);

    switch (decision.action) {
    case VM_UPDATE_STATUS:
        update_status(pass, vm, &decision);
        break;
    case VM_CREATE_POD:
        create_pod(pass, &turn.resolved);
        break;
    case VM_ATTACH_CLAIM:
        attach_claim(pass, &turn, decision.claim);
        break;
    case VM_UNGATE_POD:
        ungate_pod(pass, turn.seen.pod);
        break;
    case VM_CONTROL_POD:
        control_pod(pass, turn.seen.pod, vm_control(&vm->status));
        break;
    case VM_KILL_POD:
        pass_hurry_pod(pass, turn.seen.pod, KILL_GRACE_SECONDS);
        break;
    case VM_STOP_POD:
    case VM_DISCARD_POD:
        pass_delete_pod(pass, turn.seen.pod, decision.action == VM_DISCARD_POD);
        break;
    case VM_CONFIRM_POD_GONE:
        pass_confirm_pod(pass, vm->meta.namespace, vm->pod_name, vm->status.pod_uid);
        break;
    }
}
