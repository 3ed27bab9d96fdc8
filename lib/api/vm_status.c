#include "api/vm_status.h"

const char *const vm_phase_names[] = {"",          "Pending", "Scheduling", "Scheduled", "Running",
                                      "Succeeded", "Failed",  "Unknown",    "Suspended", NULL};
static const char *const power_action_names[] = {"",        "PowerOn",  "PowerOff", "Shutdown",
                                                 "Reboot",  "Reset",    "Pause",    "Resume",
                                                 "Suspend", "ColdBoot", NULL};
static const char *const stop_reason_names[] = {"",         "Halted", "Outdated",
                                                "Shutdown", "Reboot", NULL};

static const struct field last_run_fields[] = {
    {FIELD("podUID", STRING, struct vm_last_run, pod_uid)},
    {FIELD("specHash", STRING, struct vm_last_run, spec_hash)},
    {FIELD("reason", STRING, struct vm_last_run, reason), .required = true},
    {FIELD("message", STRING, struct vm_last_run, message), .required = true},
    {FIELD("succeeded", BOOL, struct vm_last_run, succeeded), .required = true},
    {FIELD("booted", BOOL, struct vm_last_run, booted), .required = true},
    {FIELD("finishedAt", TIME, struct vm_last_run, finished_at)},
    {FIELD("nodeName", STRING, struct vm_last_run, node)},
    {FIELD("deviceFailures", INT, struct vm_last_run, device_failures)},
    {0},
};

static const struct field guest_fields[] = {
    {EMBEDDED_FIELDS(struct vm_guest, info, guest_info_fields)},
    {EMBEDDED_FIELDS(struct vm_guest, gpus, guest_gpus_fields)},
    {FIELD("refreshed", STRING, struct vm_guest, refreshed)},
    {FIELD("reason", STRING, struct vm_guest, reason)},
    {FIELD("message", STRING, struct vm_guest, message)},
    {0},
};

static const struct field size_fields[] = {
    {FIELD("vcpus", INT, struct vm_current_size, vcpus)},
    {FIELD("memory", STRING, struct vm_current_size, memory)},
    {0},
};

const struct field vm_status_fields[] = {
    {FIELD("observedGeneration", INT, struct vm_status, observed_generation)},
    {FIELD("phase", ENUM, struct vm_status, phase), .names = vm_phase_names},
    {FIELD("powerAction", ENUM, struct vm_status, power_action), .names = power_action_names},
    {FIELD("vmPodName", STRING, struct vm_status, pod_name)},
    {FIELD("vmPodUID", STRING, struct vm_status, pod_uid)},
    {FIELD("nodeName", STRING, struct vm_status, node), .is_common = true},
    {FIELD("ip", STRING, struct vm_status, ip)},
    {STRINGS_FIELD("ips", struct vm_status, ips, ip_count)},
    {FIELD("startedAt", TIME, struct vm_status, started_at)},
    {FIELD("stopReason", ENUM, struct vm_status, stop_reason), .names = stop_reason_names},
    {FIELD("paused", BOOL, struct vm_status, paused)},
    {FIELD("resetCount", INT, struct vm_status, reset_count)},
    {FIELD("powerCutAt", TIME, struct vm_status, power_cut_at)},
    {POINTER_FIELD("guest", struct vm_status, guest, guest_fields)},
    {POINTER_FIELD("size", struct vm_status, size, size_fields)},
    {FIELD("keptOff", BOOL, struct vm_status, kept_off)},
    {FIELD("stoppedWhenIdle", BOOL, struct vm_status, stopped_when_idle)},
    {FIELD("restartPending", BOOL, struct vm_status, restart_pending)},
    {POINTER_FIELD("evictionRequest", struct vm_status, eviction_request, eviction_request_fields)},
    {POINTER_FIELD("lastRun", struct vm_status, last_run, last_run_fields)},
    {POINTER_FIELD("suspension", struct vm_status, suspension, vm_suspension_fields)},
    {FIELD("firstBootAt", TIME, struct vm_status, first_boot_at)},
    {FIELD("restartCount", INT, struct vm_status, restart_count)},
    {FIELD("failureCount", INT, struct vm_status, failure_count)},
    {FIELD("nextRetryAt", TIME, struct vm_status, next_retry_at)},
    {STRINGS_FIELD("usedVolumeClaims", struct vm_status, used_claims, used_claim_count)},
    {POINTER_FIELD("identity", struct vm_status, identity, vm_identity_fields)},
    {POINTER_FIELD("migration", struct vm_status, migration, migration_state_fields)},
    {LIST_FIELD("volumeStatus", struct vm_status, volumes.items, volumes.len,
                volume_status_fields)},
    {CONDITIONS_FIELD(struct vm_status)},
    {0},
};

enum reason vm_ready_reason(const struct vm_status *status)
{
    const struct condition *ready = conditions_find(status->conditions, VM_CONDITION_READY);

    return ready ? reason_from_name(ready->reason) : REASON_NONE;
}

bool vm_is_migratable(const struct vm_status *status)
{
    const struct condition *found = conditions_find(status->conditions, VM_CONDITION_MIGRATABLE);

    return found && found->status == CONDITION_TRUE;
}

struct obstacle vm_volume_creation_obstacle(const struct vm_status *status)
{
    const struct condition *pending =
        conditions_find(status->conditions, VM_CONDITION_VOLUME_PENDING);
    enum reason reason = pending ? reason_from_name(pending->reason) : REASON_NONE;

    if (reason != REASON_VOLUME_LOST && reason != REASON_VOLUME_REFUSED)
        return (struct obstacle){0};
    return (struct obstacle){reason, pending->message};
}

bool vm_waits_for_rival(const struct vm_status *status)
{
    enum reason reason = vm_ready_reason(status);

    return reason == REASON_CLAIM_IN_USE || reason == REASON_VOLUME_IN_USE;
}
