#include "controller/vm/report.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "controller/vm/migration.h"
#include "controller/vm/restart_need.h"
#include "controller/vm/restore.h"
#include "controller/vm/size_report.h"
#include "controller/vm/stall.h"
#include "controller/vm/ticket.h"

enum {
    DEVICE_FAILURES_TO_REPORT = 3,
    /* The rival that is ahead may stop wanting to start, which wakes no other VM. */
    RIVAL_RECHECK_SECONDS = 2,
};

struct description {
    enum vm_phase phase;
    bool ready;
    bool is_warning;
    const char *reason; /* Text, since the reason of an ended run may come from a newer launcher. */
    const char *message;
    int64_t expires_at;
};

static struct description note(enum vm_phase phase, enum reason reason, const char *message)
{
    return (struct description){.phase = phase, .reason = reason_name(reason), .message = message};
}

static struct description warning(enum vm_phase phase, enum reason reason, const char *message)
{
    return (struct description){
        .phase = phase, .is_warning = true, .reason = reason_name(reason), .message = message};
}

/* The condition DeviceFailing appears only on a VM that has had that trouble. */
static struct conditions with_device_condition(const struct vm_status *status, int64_t now,
                                               struct arena *arena)
{
    const struct vm_last_run *last = status->last_run;
    struct condition condition = {
        VM_CONDITION_DEVICE_FAILING, CONDITION_FALSE, reason_name(REASON_RECOVERED), "", now, 0};

    if (last && last->device_failures >= DEVICE_FAILURES_TO_REPORT && !status->started_at) {
        condition.status = CONDITION_TRUE;
        condition.reason = last->reason;
        condition.message =
            arena_printf(arena, "%" PRId64 " starts in a row have failed on node %s. The last: %s",
                         last->device_failures, text_or(last->node, "unknown"), last->message);
    } else if (!conditions_find(status->conditions, condition.type)) {
        return status->conditions;
    }
    return conditions_with(status->conditions, condition, arena);
}

static struct vm_report conclude(const struct vm_observed *seen, struct vm_status status,
                                 struct description description, struct arena *arena)
{
    int64_t generation = seen->vm->meta.generation;
    const struct obstacle need =
        status.pod_uid && seen->pod ? vm_restart_need(seen, arena) : (struct obstacle){0};
    const struct condition ready = {
        .type = VM_CONDITION_READY,
        .status = description.ready ? CONDITION_TRUE : CONDITION_FALSE,
        .reason = description.reason,
        .message = description.message,
        .changed_at = seen->now,
        .observed_generation = generation,
    };
    const struct condition restart = {
        .type = VM_CONDITION_RESTART_REQUIRED,
        .status = need.reason ? CONDITION_TRUE : CONDITION_FALSE,
        .reason = reason_name(need.reason ? need.reason : REASON_UP_TO_DATE),
        .message = text_or(need.message, ""),
        .changed_at = seen->now,
        .observed_generation = generation,
    };

    status.phase = description.phase;
    status.observed_generation = generation;
    status.conditions = conditions_with(status.conditions, ready, arena);
    status.conditions = conditions_with(status.conditions, restart, arena);
    status.conditions = with_device_condition(&status, seen->now, arena);
    status.conditions = vm_with_migratable(seen, &status, arena);
    status.conditions = ticket_keep(seen->vm, &status, seen->now, arena);
    vm_report_size(seen, &status, arena);
    return (struct vm_report){
        .status = status,
        .is_warning = description.is_warning,
        .expires_at = description.expires_at,
    };
}

/* The pod alone does not show a silent node if it was unready already. */
static bool node_is_silent(const struct vm_observed *seen)
{
    return seen->node_not_ready || seen->pod->marked_unready;
}

static struct description describe_silence(const struct pod_record *pod, struct arena *arena)
{
    return warning(VM_UNKNOWN, REASON_NODE_NOT_READY,
                   arena_printf(arena,
                                "Node %s is not ready. The guest may still be running there, "
                                "so no other starts until its pod is gone.",
                                pod->node));
}

static struct description describe_save(const struct vm_suspension *suspension, struct arena *arena)
{
    const char *message = "The guest is being saved to its state volume.";

    if (suspension->message)
        message = arena_printf(arena, "%s %s", message, suspension->message);
    return note(VM_RUNNING, REASON_SUSPENDING, message);
}

static struct description describe_guest(const struct vm_observed *seen,
                                         const struct vm_status *status, struct arena *arena)
{
    const struct pod_record *pod = seen->pod;
    const struct obstacle stall = vm_stall(seen);
    bool paused = status->paused;

    if (suspension_is_saving(status->suspension))
        return describe_save(status->suspension, arena);
    if (pod->run_uid && !pod->guest_started && migration_is_active(seen->vm->status.migration))
        return note(VM_RUNNING, REASON_MIGRATING, MIGRATION_TAKES_OVER);
    if (stall.reason && !(paused && stall.reason == REASON_GUEST_STOPPED))
        return warning(VM_RUNNING, stall.reason, stall.message);
    if (paused)
        return note(VM_RUNNING, REASON_PAUSED,
                    "The guest is paused, and keeps its memory and devices.");
    if (!pod->guest_ready)
        return note(VM_RUNNING, REASON_GUEST_NOT_READY,
                    "The guest's readiness probe is not passing.");

    const char *message = arena_printf(arena, "The guest is running on node %s.", pod->node);
    return (struct description){.phase = VM_RUNNING,
                                .ready = true,
                                .reason = reason_name(REASON_RUNNING),
                                .message = message};
}

static struct description starting(enum vm_phase phase)
{
    return note(phase, REASON_STARTING, "The VM is starting.");
}

static struct description describe_start(const struct vm_observed *seen,
                                         const struct vm_status *status, struct arena *arena)
{
    const struct pod_record *pod = seen->pod;
    enum vm_phase phase = pod->node ? VM_SCHEDULED : VM_SCHEDULING;
    int64_t slow_at = pod->meta.created_at + seen->slow_start_seconds;

    if (pod->wait.reason) {
        /* A pod that is stuck may have to give way once its start counts as slow. */
        struct description description = warning(phase, pod->wait.reason, pod->wait.message);
        description.expires_at = seen->now < slow_at ? slow_at : 0;
        return description;
    }

    const struct obstacle volume = volume_statuses_wait(status->volumes, REASON_NONE, arena);
    if (pod->node && volume.reason &&
        (volume.reason != REASON_WAITING_FOR_DISK_POD || seen->now >= slow_at))
        return warning(phase, volume.reason, volume.message);

    /* No scheduler is to blame for a pod that has only waited to be recorded. */
    bool is_being_recorded =
        pod->has_own_gate && !text_equal(seen->vm->status.pod_uid, pod->meta.uid);

    if (seen->now < slow_at || is_being_recorded) {
        /* A start that goes well is not written down at each step. */
        bool going_well = vm_ready_reason(status) == REASON_STARTING;
        struct description description =
            starting(going_well && status->phase == VM_SCHEDULING ? VM_SCHEDULING : phase);
        description.expires_at = slow_at;
        return description;
    }
    if (!pod->node)
        return warning(phase, REASON_WAITING_FOR_SCHEDULER,
                       "No scheduler has looked at the VM's pod. Is spec.schedulerName right?");
    if (pod->launcher_runs)
        return note(
            phase, REASON_PREPARING,
            arena_printf(arena,
                         "The launcher is filling a disk, waiting for one, or pinning memory; "
                         "see `kubectl logs %s`.",
                         pod->meta.name));
    return note(phase, REASON_WAITING_FOR_NODE,
                arena_printf(arena,
                             "Node %s is still pulling images or setting up the pod; see "
                             "`kubectl describe pod %s`.",
                             pod->node, pod->meta.name));
}

bool vm_is_slow_start_notice(const struct vm_status *before, const struct vm_status *after)
{
    enum reason reason = vm_ready_reason(after);
    bool answers_user = before->observed_generation != after->observed_generation ||
                        before->power_action != after->power_action;

    return vm_ready_reason(before) == REASON_STARTING && !answers_user &&
           text_equal(before->pod_uid, after->pod_uid) &&
           (reason == REASON_WAITING_FOR_SCHEDULER || reason == REASON_WAITING_FOR_NODE ||
            reason == REASON_PREPARING);
}

static struct description describe_ending(const struct pod_record *pod,
                                          const struct vm_status *status,
                                          struct description description)
{
    if (status->stop_reason == STOP_OUTDATED)
        return note(description.phase, REASON_REPLACING,
                    "The pod has not started, and is out of date or in another VM's way.");
    if (description.phase == VM_UNKNOWN)
        return description;
    if (status->power_cut_at)
        return note(description.phase, REASON_STOPPING, "The guest's power is being cut.");
    if (status->stop_reason == STOP_REBOOT)
        return note(description.phase, REASON_REBOOTING,
                    "The guest is being shut down, to start again.");
    if (status->stop_reason != STOP_NONE)
        return note(description.phase, REASON_STOPPING, "The guest is being shut down.");
    if (pod->meta.deleting)
        return warning(description.phase, REASON_STOPPING,
                       "The pod is being evicted or deleted, so the guest is being shut down.");
    return description;
}

/* A pod that is ending may have lost its addresses. The status keeps them until the run ends. */
static void set_addresses(struct vm_status *status, const struct pod_record *pod,
                          struct arena *arena)
{
    if (status->started_at && text_empty(pod->ip))
        return;

    const char **both = arena_alloc(arena, 2, sizeof(*both));
    both[0] = pod->ip;
    both[1] = pod->second_ip;
    status->ip = status->started_at ? pod->ip : NULL;
    status->ips = both;
    status->ip_count = status->ip && pod->second_ip ? 2 : 0;
}

struct vm_report vm_report_run(const struct vm_observed *seen, struct vm_status status,
                               struct arena *arena)
{
    const struct pod_record *pod = seen->pod;

    struct description description;
    if (node_is_silent(seen))
        description = describe_silence(pod, arena);
    else if (!status.started_at)
        description = describe_start(seen, &status, arena);
    else if (pod->outcome.reason && !suspension_is_saving(status.suspension))
        description =
            note(VM_RUNNING, REASON_STOPPING, "The guest has ended, and its pod is finishing.");
    else
        description = describe_guest(seen, &status, arena);

    description = describe_ending(pod, &status, description);
    if (seen->setback.reason && !description.ready)
        description = warning(description.phase, seen->setback.reason, seen->setback.message);
    status.node = description.phase == VM_SCHEDULING ? NULL : pod->node;
    set_addresses(&status, pod, arena);
    return conclude(seen, status, description, arena);
}

static enum vm_phase phase_after(const struct vm_last_run *last)
{
    if (!last)
        return VM_NEVER_STARTED;
    return last->succeeded ? VM_SUCCEEDED : VM_FAILED;
}

/* The copy may run a guest, so the VM is not stopped until that pod has ended. */
static struct description describe_copy(const struct vm_observed *seen, enum vm_phase phase,
                                        struct arena *arena)
{
    const struct pod_record *pod = seen->pod;

    if (seen->setback.reason)
        return warning(phase, seen->setback.reason, seen->setback.message);
    if (pod->restores_volumes && !pod->meta.deleting)
        return warning(phase, REASON_POD_NAME_TAKEN,
                       arena_printf(arena, "Velero is still restoring volumes through pod %s.",
                                    pod->meta.name));
    return note(phase, phase == VM_PENDING ? REASON_REPLACING : REASON_STOPPING,
                arena_printf(arena, "Pod %s was restored or orphaned, and is being shut down.",
                             pod->meta.name));
}

static struct description describe_suspended(const struct vm_status *status, struct arena *arena)
{
    const struct vm_suspension *suspension = status->suspension;
    const struct vm_last_run *last = status->last_run;

    if (suspension->phase == SUSPENSION_UNUSABLE)
        return warning(VM_SUSPENDED, REASON_SAVED_STATE_UNUSABLE, suspension->message);
    if (last && !last->succeeded && !text_equal(last->pod_uid, suspension->pod_uid))
        return warning(VM_SUSPENDED, REASON_SUSPENDED,
                       arena_printf(arena, "The last attempt to resume the guest failed. %s: %s",
                                    last->reason, last->message));
    return note(VM_SUSPENDED, REASON_SUSPENDED,
                arena_printf(arena,
                             "%s `kubectl davit start`, or the powerAction PowerOn, resumes it.",
                             text_or(suspension->message, "The guest is on its state volume.")));
}

struct vm_report vm_report_stopped(const struct vm_observed *seen, struct vm_status status,
                                   struct arena *arena)
{
    const struct vm_last_run *last = status.last_run;
    enum run_policy policy = seen->vm->run_policy;
    struct description description =
        note(phase_after(last), REASON_STOPPED, "The run policy is Halted.");

    if (restore_pod_is_copy(seen) && !seen->pod->ended)
        description = describe_copy(seen, description.phase, arena);
    else if (suspension_is_kept(status.suspension))
        description = describe_suspended(&status, arena);
    else if (status.stopped_when_idle && last)
        description = note(description.phase, REASON_IDLE_SHUTDOWN, last->message);
    else if (policy != RUN_HALTED && last && !last->succeeded && !status.kept_off)
        description = (struct description){.phase = VM_FAILED,
                                           .is_warning = true,
                                           .reason = last->reason,
                                           .message = last->message};
    else if (policy != RUN_HALTED)
        description.message = arena_printf(arena,
                                           "The run policy is %s; `kubectl davit start`, or the "
                                           "powerAction PowerOn, starts the VM.",
                                           run_policy_names[policy]);
    return conclude(seen, status, description, arena);
}

struct vm_report vm_report_backoff(const struct vm_observed *seen, struct vm_status status,
                                   struct arena *arena)
{
    const struct vm_last_run *last = status.last_run;
    const char *message =
        arena_printf(arena, "%s: %s The next start is at %s.", last->reason, last->message,
                     timestamp_from_seconds(status.next_retry_at).text);
    struct description description = warning(phase_after(last), REASON_BACK_OFF, message);

    description.expires_at = status.next_retry_at;
    return conclude(seen, status, description, arena);
}

/* The rival is about to start, and the message will then name it. So a VM that was waiting already
 * saves a write. */
static struct description describe_rival(const struct vm_observed *seen,
                                         const struct vm_status *status)
{
    struct description description =
        warning(VM_PENDING, seen->rival_ahead.reason, seen->rival_ahead.message);

    if (vm_ready_reason(status) == seen->rival_ahead.reason)
        description.message = conditions_find(status->conditions, VM_CONDITION_READY)->message;
    description.expires_at = seen->now + RIVAL_RECHECK_SECONDS;
    return description;
}

struct vm_report vm_report_pending(const struct vm_observed *seen, struct vm_status status,
                                   struct arena *arena)
{
    const struct pod_record *pod = seen->pod;
    struct description description = starting(VM_PENDING);

    if (seen->refusal) {
        description = warning(VM_PENDING, REASON_POD_REFUSED, seen->refusal);
    } else if (restore_pod_is_copy(seen) && !(pod->meta.deleting && pod->meta.finalizers)) {
        description = describe_copy(seen, VM_PENDING, arena);
    } else if (pod && !text_equal(pod->meta.owner.uid, seen->vm->meta.uid)) {
        const char *state = pod->meta.deleting ? "is still shutting down" : "is in the way";
        description = warning(
            VM_PENDING, REASON_POD_NAME_TAKEN,
            arena_printf(arena, "Pod %s, which is not this VM's, %s.", pod->meta.name, state));
    } else if (pod && pod->meta.deleting && pod->meta.finalizers) {
        description =
            warning(VM_PENDING, REASON_WAITING_FOR_OLD_POD,
                    arena_printf(arena, "The last run's pod is kept by the finalizers %s.",
                                 pod->meta.finalizers));
    } else if (status.migration) {
        description = note(VM_PENDING, REASON_WAITING_FOR_OLD_POD,
                           "The pods of the last run's migration have yet to go.");
    } else if (!pod && seen->obstacle.reason) {
        description = warning(VM_PENDING, seen->obstacle.reason, seen->obstacle.message);
        description.is_warning = seen->obstacle.reason != REASON_CREATING_VOLUME &&
                                 seen->obstacle.reason != REASON_COPYING_VOLUME;
    } else if (seen->rival_ahead.reason) {
        description = describe_rival(seen, &status);
    }
    return conclude(seen, status, description, arena);
}
