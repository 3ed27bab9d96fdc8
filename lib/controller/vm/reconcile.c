#include "controller/vm/reconcile.h"

#include "api/gpu_claim.h"
#include "api/group.h"
#include "base/clock.h"
#include "base/text.h"
#include "cluster/agent_report.h"
#include "cluster/console_done.h"
#include "controller/common/pod_creation.h"
#include "controller/common/write_reasons.h"
#include "controller/vm/decide.h"
#include "controller/vm/facts.h"
#include "controller/vm/power.h"
#include "controller/vm/report.h"
#include "controller/vm/rivals.h"
#include "controller/vm/watches.h"
#include "kube/status.h"
#include "pod/binder_pod.h"
#include "pod/vm_pod.h"

static void observe(struct kube_reconcile *reconcile, const struct vm_record *vm,
                    struct vm_facts *facts)
{
    const struct cluster *cluster = reconcile->userdata;

    vm_facts_gather(cluster, vm, facts);
    facts->seen.refusal = reconcile->refusal;
    facts->seen.trial_passed = reconcile->trial_passed;
    facts->seen.recorded_pod_gone = text_equal(reconcile->finished_uid, vm->status.pod_uid);
    facts->seen.blocks_others = rivals_are_blocked_by(cluster, &facts->seen);
    if (vm_may_create_pod(&facts->seen))
        facts->seen.rival_ahead = rivals_find_ahead(cluster, facts);
}

static bool is_refused_suspension(const struct vm_status *before, const struct vm_status *after)
{
    return after->suspension && after->suspension != before->suspension &&
           after->suspension->phase == SUSPENSION_FAILED;
}

static void update_status(struct kube_reconcile *reconcile, const struct vm_record *vm,
                          const struct vm_decision *decision)
{
    const struct conditions before = vm->status.conditions;
    const struct conditions after = decision->status.conditions;
    struct kube_status_update update = {
        .kind = &vm_kind,
        .object = &vm->meta,
        .fields = vm_status_fields,
        .before = &vm->status,
        .after = &decision->status,
        .announcement =
            kube_announce_condition(before, after, VM_CONDITION_READY, decision->is_warning),
        .look_again_at = decision->look_again_at,
    };

    /* Each VM in a line would otherwise get an Event whenever the line moves. */
    if (vm_waits_for_rival(&vm->status) &&
        vm_ready_reason(&vm->status) == vm_ready_reason(&decision->status))
        update.announcement.reason = NULL;
    if (decision->ignored_action)
        update.announcement = (struct kube_announcement){reason_name(REASON_POWER_ACTION_IGNORED),
                                                         decision->ignored_action, true};
    if (is_refused_suspension(&vm->status, &decision->status))
        update.announcement = (struct kube_announcement){
            reason_name(REASON_SUSPEND_FAILED), decision->status.suspension->message, true};
    if (!update.announcement.reason)
        update.announcement =
            kube_announce_condition(before, after, VM_CONDITION_RESTART_REQUIRED, false);
    if (text_empty(update.announcement.message))
        update.announcement = kube_announce_condition(before, after, VM_CONDITION_RESIZED, false);
    if (reason_from_name(update.announcement.reason) == REASON_STARTING ||
        text_empty(update.announcement.message))
        update.announcement.reason = NULL;
    kube_reconcile_update_status(reconcile, &update);
}

static void create_pod(struct kube_reconcile *reconcile, const struct resolved_vm *resolved)
{
    CLEANUP(json) json_object *pod = vm_pod_build(resolved);

    reconcile_create_pod(reconcile, pod, resolved);
}

static void create_binder(struct kube_reconcile *reconcile, const struct resolved_vm *resolved)
{
    CLEANUP(json) json_object *pod = binder_pod_build(resolved);

    reconcile_create_pod(reconcile, pod, resolved);
}

static void try_pod(struct kube_reconcile *reconcile, const struct resolved_vm *resolved)
{
    CLEANUP(json) json_object *pod = vm_pod_build(resolved);

    reconcile_try_pod(reconcile, pod, resolved);
}

static void attach_claim(struct kube_reconcile *reconcile, struct vm_facts *facts,
                         const struct gpu_claim *claim)
{
    const struct kube_object *vm = &facts->seen.vm->meta;
    struct gpu_claim_status status = claim->status;
    const char *message =
        arena_printf(&facts->arena, "Attached to VirtualMachine \"%s\".", vm->name);
    const struct kube_status_update update = {
        .kind = &claim_kind,
        .object = &claim->meta,
        .fields = gpu_claim_status_fields,
        .before = &claim->status,
        .after = &status,
        .announcement = {reason_name(REASON_ATTACHED), message, false},
    };

    status.phase = CLAIM_ATTACHED;
    status.attached =
        (struct claim_attachment){vm->name, vm->uid, facts->seen.pod->meta.uid, facts->seen.now};
    status.idle_since = 0;
    status.release_at = 0;
    kube_reconcile_update_status(reconcile, &update);
}

static void ungate_pod(struct kube_reconcile *reconcile, const struct pod_record *pod)
{
    CLEANUP(json) json_object *patch = pod_record_ungate(pod);

    kube_reconcile_patch(reconcile, &pod_kind, &pod->meta, NULL, patch);
}

static void control_pod(struct kube_reconcile *reconcile, const struct pod_record *pod,
                        struct control control)
{
    CLEANUP(json) json_object *patch = kube_guarded_patch(&pod->meta);
    CLEANUP(json) json_object *encoded = fields_encode(control_fields, &control);

    jset(jget(patch, "metadata"), "annotations",
         JOBJ({ANNOTATION_CONTROL, jstr(json_text(encoded))}));
    kube_reconcile_patch(reconcile, &pod_kind, &pod->meta, NULL, patch);
}

static void relabel_pod(struct kube_reconcile *reconcile, const struct vm_record *vm,
                        const struct pod_record *pod)
{
    CLEANUP(json) json_object *patch = kube_guarded_patch(&pod->meta);
    CLEANUP(json) json_object *source = packed_json_parse(vm->source);

    inheritance_patch(jget(source, "metadata"), &pod->inheritance, jget(patch, "metadata"));
    kube_reconcile_patch(reconcile, &pod_kind, &pod->meta, NULL, patch);
}

static void confirm_pod_finished(struct kube_reconcile *reconcile, const struct vm_record *vm)
{
    const struct kube_object pod = {
        .namespace = vm->meta.namespace, .name = vm->pod_name, .uid = vm->status.pod_uid};

    kube_reconcile_confirm_finished(reconcile, &pod_kind, &pod, pod_json_has_ended);
}

static int64_t grace_seconds_for(enum vm_action action)
{
    if (action == VM_KILL_POD)
        return KILL_GRACE_SECONDS;
    return action == VM_CLEAR_POD ? SIDECAR_GRACE_SECONDS : 0;
}

static void delete_pod(struct kube_reconcile *reconcile, const struct pod_record *pod,
                       enum vm_action action)
{
    const struct kube_delete_options options = {
        .only_if_unchanged = action == VM_DISCARD_POD,
        .grace_seconds = grace_seconds_for(action),
    };

    if (console_needs_pod(kube_reconcile_cache(reconcile, &console_done_kind), pod))
        kube_reconcile_done(reconcile, 0);
    else
        kube_reconcile_delete(reconcile, &pod_kind, &pod->meta, options);
}

static void remove_copy(struct kube_reconcile *reconcile, const struct pod_record *pod)
{
    const struct kube_delete_options options = {.only_if_unchanged = true};

    kube_reconcile_delete(reconcile, &pod_kind, &pod->meta, options);
}

static void reconcile_vm(struct kube_reconcile *reconcile)
{
    const struct vm_record *vm = kube_reconcile_object(reconcile);
    CLEANUP(vm_facts) struct vm_facts facts = {0};

    if (!vm) {
        kube_reconcile_done(reconcile, 0);
        return;
    }

    int64_t wait_until = identity_wait_until(vm->identity_write, &vm->meta, clock_wall_seconds());
    if (wait_until) {
        kube_reconcile_done(reconcile, wait_until);
        return;
    }

    observe(reconcile, vm, &facts);
    facts.seen.setback =
        (struct obstacle){write_fault_reason(reconcile->setback.fault), reconcile->setback.message};
    struct vm_decision decision = vm_decide(&facts.seen, &facts.arena);

    switch (decision.action) {
    case VM_UPDATE_STATUS:
        if (vm_is_slow_start_notice(&vm->status, &decision.status) &&
            kube_reconcile_put_off(reconcile))
            break;
        if (vm->identity_write.copy)
            decision.status.identity = vm->identity_write.copy;
        agent_report_apply(agent_report_of(kube_reconcile_cache(reconcile, &agent_report_kind), vm),
                           vm, facts.seen.pod, &decision.status, facts.seen.now, &facts.arena);
        update_status(reconcile, vm, &decision);
        break;
    case VM_CREATE_POD:
        create_pod(reconcile, &facts.resolved);
        break;
    case VM_TRY_POD:
        try_pod(reconcile, &facts.resolved);
        break;
    case VM_ATTACH_CLAIM:
        attach_claim(reconcile, &facts, decision.claim);
        break;
    case VM_UNGATE_POD:
        ungate_pod(reconcile, facts.seen.pod);
        break;
    case VM_CONTROL_POD:
        control_pod(reconcile, facts.seen.pod, vm_control(&vm->status));
        break;
    case VM_RELABEL_POD:
        relabel_pod(reconcile, vm, facts.seen.pod);
        break;
    case VM_KILL_POD:
    case VM_STOP_POD:
    case VM_CLEAR_POD:
    case VM_DISCARD_POD:
        delete_pod(reconcile, facts.seen.pod, decision.action);
        break;
    case VM_REMOVE_COPY:
        remove_copy(reconcile, facts.seen.pod);
        break;
    case VM_CONFIRM_POD_GONE:
        confirm_pod_finished(reconcile, vm);
        break;
    case VM_CREATE_BINDER:
        create_binder(reconcile, &facts.resolved);
        break;
    case VM_UNGATE_BINDER:
        ungate_pod(reconcile, facts.seen.binder);
        break;
    case VM_DELETE_BINDER:
        kube_reconcile_delete(reconcile, &pod_kind, &facts.seen.binder->meta,
                              (struct kube_delete_options){0});
        break;
    }
}

const struct kube_reconciler vm_reconciler = {"virtualmachine", vm_watches, reconcile_vm};
