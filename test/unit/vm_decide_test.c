#include "controller/vm/decide.h"
#include "controller/vm/report.h"
#include "support.h"

/* 2026-01-02T03:04:05Z */
enum {
    NOW = 1767323045
};

#define RECORDED "vmPodUID: p1"
#define BOOTED "firstBootAt: '2026-01-01T00:00:00Z'"
#define RUNNING RECORDED ", " BOOTED ", startedAt: '2026-01-02T03:04:00Z'"
#define STABLE RECORDED ", " BOOTED ", startedAt: '2026-01-02T02:00:00Z'"
#define LAST(succeeded) \
    BOOTED ", lastRun: {podUID: p0, reason: R, message: M, booted: true, succeeded: " succeeded "}"

#define GATED "spec: {schedulingGates: [{name: davit.dev/unrecorded}]}"
#define ON_NODE "spec: {nodeName: node1}"
#define STARTED ON_NODE ", status: {containerStatuses: [{name: launcher, started: true}]}"
#define ENDED(reason, booted, more)                                                           \
    ON_NODE ", status: {phase: Failed, " more " containerStatuses: [{name: launcher, state: " \
            "{terminated: {message: '{\"reason\":\"" reason                                   \
            "\",\"message\":\"m\",\"booted\":" booted "}'}}}]}"
#define OUTLIVED(reason, booted)                                                                   \
    ON_NODE ", status: {phase: Running, containerStatuses: [{name: proxy, state: {running: {}}}, " \
            "{name: launcher, state: {terminated: {message: '{\"reason\":\"" reason                \
            "\",\"message\":\"m\",\"booted\":" booted "}'}}}]}"
#define EVICTED "conditions: [{type: DisruptionTarget, status: 'True'}],"

enum pod_trait {
    DELETING = 1,
    FOREIGN = 2,
    OLD_SPEC = 4,
    GONE = 8,
    NODE_DOWN = 16,
};

struct situation {
    const char *policy;
    const char *status;
    const char *pod; /* NULL for none. */
    int traits;
};

static struct vm_observed observe(struct situation given)
{
    json_object *vm_json = yaml(arena_printf(
        &test_arena, "{metadata: {name: a, uid: v1}, spec: {runPolicy: %s}, status: {%s}}",
        given.policy, given.status));
    struct vm_record *vm = record_of(vm_json, sizeof(*vm));
    struct vm_observed seen = {
        .vm = vm, .now = NOW, .slow_start_seconds = 30, .recorded_pod_gone = given.traits & GONE};

    seen.node_not_ready = given.traits & NODE_DOWN;
    vm_record_decode(vm_json, &vm->meta);
    if (!given.pod)
        return seen;

    json_object *pod_json =
        yaml(arena_printf(&test_arena, "{metadata: {name: vm-a-0, uid: p1}, %s}", given.pod));
    struct pod_record *pod = record_of(pod_json, sizeof(*pod));
    pod_record_decode(pod_json, &pod->meta);
    pod->meta.created_at = NOW;
    pod->meta.owner.uid = given.traits & FOREIGN ? "v0" : "v1";
    pod->meta.deleting = given.traits & DELETING;
    pod->spec_hash = given.traits & OLD_SPEC ? "old" : vm->spec_hash;
    *(given.traits & GONE ? &seen.deleted_pod : &seen.pod) = pod;
    return seen;
}

static struct vm_decision decide(struct situation given)
{
    struct vm_observed seen = observe(given);

    return vm_decide(&seen, &test_arena);
}

static const char *ready_reason(const struct vm_decision *decision)
{
    const struct condition *ready = conditions_find(decision->status.conditions, "Ready");

    return ready ? ready->reason : NULL;
}

static const struct {
    const char *policy;
    const char *starts; /* When new, after success, after failure, on PowerOn. */
} policies[] = {
    {"Always", "yyyy"}, {"RerunOnFailure", "ynyy"}, {"Once", "ynny"},
    {"Manual", "nnny"}, {"Halted", "nnnn"},
};

TABLE_TEST(run_policies_start_as_virtink_documents, policies)
{
    const char *statuses[] = {"", LAST("true"), LAST("false"),
                              LAST("true") ", powerAction: PowerOn"};
    char starts[5] = "";

    for (size_t i = 0; i < ARRAY_LEN(statuses); i++) {
        struct situation given = {policies[_i].policy, statuses[i], NULL, 0};
        starts[i] = decide(given).action == VM_CREATE_POD ? 'y' : 'n';
    }
    ck_assert_str_eq(starts, policies[_i].starts);
}

#define WAITING LAST("false") ", nextRetryAt: '2026-01-02T03:05:00Z'"
#define NO_IMAGE \
    ON_NODE ", status: {initContainerStatuses: [{state: {waiting: {reason: ErrImagePull}}}]}"
#define WITH_READINESS_GATE(gate, ready)                                                     \
    "spec: {nodeName: node1, readinessGates: [{conditionType: lb}]}, status: {conditions: [" \
    "{type: ContainersReady, status: 'True'}, {type: lb, status: '" gate "'}, "              \
    "{type: Ready, status: 'False', reason: '" ready "'}]}"
#define FINISHING                                                                       \
    ON_NODE ", status: {initContainerStatuses: [{name: image, state: {running: {}}}], " \
            "containerStatuses: [{name: launcher, state: {terminated: {exitCode: 0}}}]}"

static const struct {
    const char *name;
    struct situation given;
    enum vm_action action;
    const char *reason;
} steps[] = {
    {"records before ungating", {"Once", "", GATED, 0}, VM_UPDATE_STATUS, "Starting"},
    {"ungates what is recorded", {"Once", RECORDED, GATED, 0}, VM_UNGATE_POD, NULL},
    {"a late pod starts nothing", {"Once", LAST("true"), GATED, 0}, VM_DISCARD_POD, NULL},
    {"nor does one of an old spec", {"Always", "", GATED, OLD_SPEC}, VM_DISCARD_POD, NULL},
    {"adopts a running pod", {"Manual", "", STARTED, 0}, VM_UPDATE_STATUS, "Running"},
    {"leaves another's pod", {"Always", "", STARTED, FOREIGN}, VM_UPDATE_STATUS, "PodNameTaken"},
    {"waits for the old pod", {"Always", "", STARTED, DELETING}, VM_UPDATE_STATUS, "Starting"},
    {"stores the intent first", {"Halted", RUNNING, STARTED, 0}, VM_UPDATE_STATUS, "Stopping"},
    {"then stops", {"Halted", RUNNING ", stopReason: Halted", STARTED, 0}, VM_STOP_POD, NULL},
    {"a stop waits for a migration's roll-back",
     {"Halted", RUNNING ", stopReason: Halted, migration: {phase: Running}", STARTED, 0},
     VM_UPDATE_STATUS,
     NULL},
    {"but not for ever",
     {"Halted", RUNNING ", stopReason: Halted, migration: {phase: Running, reason: R}", STARTED, 0},
     VM_STOP_POD,
     NULL},
    {"a migration judges the end of its source",
     {"Always", RUNNING ", migration: {phase: Running}", ENDED("Migrated", "true", ""), 0},
     VM_UPDATE_STATUS,
     NULL},
    {"a start waits for a migration's pods",
     {"Always", LAST("true") ", migration: {phase: Failed}", NULL, 0},
     VM_UPDATE_STATUS,
     "WaitingForOldPod"},
    {"a stop is seen through",
     {"Always", RUNNING ", stopReason: Halted", STARTED, 0},
     VM_STOP_POD,
     NULL},
    {"an edit leaves a guest", {"Always", RUNNING, STARTED, OLD_SPEC}, VM_UPDATE_STATUS, "Running"},
    {"and one that may be starting",
     {"Always", RECORDED, ON_NODE, OLD_SPEC},
     VM_UPDATE_STATUS,
     "Starting"},
    {"but replaces a waiting pod",
     {"Always", RECORDED, "", OLD_SPEC},
     VM_UPDATE_STATUS,
     "Replacing"},
    {"or one with no image",
     {"Always", RECORDED ", stopReason: Outdated", NO_IMAGE, OLD_SPEC},
     VM_DISCARD_POD,
     NULL},
    {"unless it starts after all",
     {"Always", RECORDED ", stopReason: Outdated", STARTED, OLD_SPEC},
     VM_UPDATE_STATUS,
     "Running"},
    {"absence is confirmed live", {"Always", RUNNING, NULL, 0}, VM_CONFIRM_POD_GONE, NULL},
    {"backs off", {"Always", WAITING, NULL, 0}, VM_UPDATE_STATUS, "BackOff"},
    {"PowerOn ends the wait",
     {"Always", WAITING ", powerAction: PowerOn", NULL, 0},
     VM_CREATE_POD,
     NULL},
    {"Halted ends the wait", {"Halted", WAITING, NULL, 0}, VM_UPDATE_STATUS, "Stopped"},
    {"a silent node is no end",
     {"Always", RUNNING,
      ON_NODE ", status: {conditions: [{type: Ready, status: 'False'}, {type: ContainersReady, "
              "status: 'True'}]}",
      0},
     VM_UPDATE_STATUS,
     "NodeNotReady"},
    {"behind an open readiness gate too",
     {"Always", RUNNING, WITH_READINESS_GATE("True", ""), 0},
     VM_UPDATE_STATUS,
     "NodeNotReady"},
    {"a closed gate is no silence",
     {"Always", RUNNING, WITH_READINESS_GATE("False", ""), 0},
     VM_UPDATE_STATUS,
     "Running"},
    {"nor one that has just opened",
     {"Always", RUNNING, WITH_READINESS_GATE("True", "ReadinessGatesNotReady"), 0},
     VM_UPDATE_STATUS,
     "Running"},
    {"the node speaks for an unready pod",
     {"Always", RUNNING, WITH_READINESS_GATE("False", ""), NODE_DOWN},
     VM_UPDATE_STATUS,
     "NodeNotReady"},
    {"and for one that was starting",
     {"Always", RECORDED, ON_NODE, NODE_DOWN},
     VM_UPDATE_STATUS,
     "NodeNotReady"},
    {"or stopping",
     {"Halted", RUNNING ", stopReason: Halted", STARTED, NODE_DOWN | DELETING},
     VM_UPDATE_STATUS,
     "NodeNotReady"},
    {"the kubelet ends Davit's sidecars",
     {"Always", RUNNING, FINISHING, 0},
     VM_UPDATE_STATUS,
     "Stopping"},
    {"an injected container is cleared away",
     {"Always", LAST("true"), OUTLIVED("GuestShutdown", "true"), 0},
     VM_CLEAR_POD,
     NULL},
    {"and the next run waits for that",
     {"Always", LAST("true"), OUTLIVED("GuestShutdown", "true"), DELETING},
     VM_UPDATE_STATUS,
     "Starting"},
};

TABLE_TEST(vm_takes_the_next_step, steps)
{
    struct vm_decision decision = decide(steps[_i].given);

    ck_assert_msg(decision.action == steps[_i].action, "%s: action %d", steps[_i].name,
                  decision.action);
    ck_assert_pstr_eq(ready_reason(&decision), steps[_i].reason);
}

static const struct {
    struct situation given;
    const char *cause;
    enum vm_phase phase;
    int retry_seconds; /* 0 for no wait, or no retry. */
} endings[] = {
    {{"RerunOnFailure", RUNNING, ENDED("GuestShutdown", "true", ), 0},
     "GuestShutdown",
     VM_SUCCEEDED,
     0},
    {{"RerunOnFailure", RUNNING, ENDED("Terminated", "true", EVICTED), DELETING},
     "Evicted",
     VM_FAILED,
     5},
    {{"RerunOnFailure", RUNNING, ENDED("Terminated", "true", ), DELETING},
     "PodDeleted",
     VM_FAILED,
     5},
    {{"RerunOnFailure", RUNNING, ENDED("Terminated", "true", ), 0},
     "StoppedByKubelet",
     VM_FAILED,
     5},
    {{"RerunOnFailure", RUNNING ", stopReason: Halted", ENDED("ShutdownTimeout", "true", ),
      DELETING},
     "ShutdownTimeout",
     VM_SUCCEEDED,
     0},
    {{"Always", RUNNING ", failureCount: 2", ENDED("QEMUFailed", "true", ), 0},
     "QEMUFailed",
     VM_FAILED,
     20},
    {{"Always", RUNNING ", failureCount: 90", ENDED("QEMUFailed", "true", ), 0},
     "QEMUFailed",
     VM_FAILED,
     300},
    {{"Always", STABLE ", failureCount: 90", ENDED("QEMUFailed", "true", ), 0},
     "QEMUFailed",
     VM_FAILED,
     5},
    {{"Always", RUNNING, ENDED("GuestShutdown", "true", ), 0}, "GuestShutdown", VM_SUCCEEDED, 5},
    {{"Always", STABLE, ENDED("GuestShutdown", "true", ), 0}, "GuestShutdown", VM_PENDING, 0},
    {{"Once", RECORDED, ENDED("DiskUnusable", "false", ), 0}, "DiskUnusable", VM_FAILED, 5},
    {{"Once", RECORDED, ENDED("GuestPanicked", "true", ), 0}, "GuestPanicked", VM_FAILED, 0},
    {{"Once", RUNNING, OUTLIVED("GuestShutdown", "true"), 0}, "GuestShutdown", VM_SUCCEEDED, 0},
    {{"Once", RECORDED, OUTLIVED("DiskUnusable", "false"), 0}, "DiskUnusable", VM_FAILED, 5},
    {{"Once", RECORDED, NULL, GONE}, "PodVanished", VM_FAILED, 0},
    {{"Once", RECORDED, "", GONE | DELETING}, "PodDeleted", VM_FAILED, 5},
    {{"Once", RECORDED, ON_NODE, GONE | DELETING}, "PodDeleted", VM_FAILED, 0},
    {{"Manual", RECORDED ", stopReason: Outdated", NULL, GONE}, "Replaced", VM_PENDING, 0},
};

TABLE_TEST(intent_decides_how_a_run_ended, endings)
{
    struct vm_status status = decide(endings[_i].given).status;

    ck_assert_ptr_null(status.pod_uid);
    ck_assert_str_eq(status.last_run->reason, endings[_i].cause);
    ck_assert_int_eq(status.phase, endings[_i].phase);
    ck_assert_int_eq(status.next_retry_at ? status.next_retry_at - NOW : 0,
                     endings[_i].retry_seconds);
}

TEST(recording_a_pod_consumes_power_on)
{
    struct vm_status status =
        decide((struct situation){"Manual", "powerAction: PowerOn", GATED, 0}).status;

    ck_assert_str_eq(status.pod_uid, "p1");
    ck_assert_int_eq(status.power_action, POWER_NONE);
}

TEST(a_vm_asks_for_a_released_claim_only_after_one_trial_of_its_pod)
{
    struct vm_observed seen = observe((struct situation){"Always", "", NULL, 0});

    seen.obstacle = (struct obstacle){REASON_WAITING_FOR_CLAIM, "It is released."};
    seen.awaits_released_claim = true;
    ck_assert_int_eq(vm_decide(&seen, &test_arena).action, VM_TRY_POD);

    seen.refusal = "no";
    struct vm_decision decision = vm_decide(&seen, &test_arena);
    ck_assert_pstr_eq(ready_reason(&decision), "PodRefused");

    seen.refusal = NULL;
    seen.trial_passed = true;
    decision = vm_decide(&seen, &test_arena);
    ck_assert_pstr_eq(ready_reason(&decision), "WaitingForClaim");

    struct vm_record reported = *seen.vm;
    reported.status = decision.status;
    seen.vm = &reported;
    seen.trial_passed = false;
    ck_assert_int_eq(vm_decide(&seen, &test_arena).action, VM_UPDATE_STATUS);
}

TEST(a_pod_that_got_a_device_from_a_limit_range_is_not_recorded)
{
    struct vm_observed seen = observe((struct situation){"Always", "", GATED, 0});
    struct pod_record pod = *seen.pod;

    pod.default_device = "a.com/gpu";
    seen.pod = &pod;
    ck_assert_int_eq(vm_decide(&seen, &test_arena).action, VM_DISCARD_POD);
}

TEST(claims_are_attached_before_the_gate_opens)
{
    struct vm_observed seen = observe((struct situation){"Always", RECORDED, GATED, 0});
    struct gpu_claim claim = {0};

    seen.next_claim = &claim;
    ck_assert_int_eq(vm_decide(&seen, &test_arena).action, VM_ATTACH_CLAIM);
    claim.status.attached.pod_uid = "p0";
    ck_assert_int_eq(vm_decide(&seen, &test_arena).action, VM_UPDATE_STATUS);
}

static const char *restart_reason(const struct vm_observed *seen)
{
    struct vm_decision decision = vm_decide(seen, &test_arena);

    ck_assert_int_eq(decision.action, VM_UPDATE_STATUS);
    return conditions_find(decision.status.conditions, "RestartRequired")->reason;
}

TEST(a_vm_is_up_to_date_only_if_its_pod_has_its_labels)
{
    struct vm_observed seen = observe((struct situation){"Always", RUNNING, STARTED, 0});
    struct vm_record vm = *seen.vm;

    seen.vm = &vm;
    ck_assert_str_eq(restart_reason(&seen), "UpToDate");

    vm.inheritance = inheritance_of_vm(yaml("labels: {istio.io/rev: x}"), &test_arena);
    ck_assert_str_eq(restart_reason(&seen), "MetadataChanged");

    vm.inheritance = inheritance_of_vm(yaml("labels: {app: x}"), &test_arena);
    ck_assert_int_eq(vm_decide(&seen, &test_arena).action, VM_RELABEL_POD);
}

TEST(a_slow_start_comes_to_say_why)
{
    struct vm_observed seen = observe((struct situation){"Always", RECORDED, ON_NODE, 0});

    ck_assert_int_eq(vm_decide(&seen, &test_arena).look_again_at, NOW + 30);
    seen.now += 30;
    struct vm_decision decision = vm_decide(&seen, &test_arena);
    ck_assert_pstr_eq(ready_reason(&decision), "WaitingForNode");
}

#define STORED(reason)                                                               \
    ", conditions: [{type: Ready, status: 'False', reason: " reason ", message: m, " \
    "lastTransitionTime: '2026-01-02T03:04:01Z'}]"
#define ANSWER(reason)                                     \
    &(const struct guest_report)                           \
    {                                                      \
        .state = REPORT_ANSWERED, .stall = { reason, "m" } \
    }

static const struct {
    const char *status;
    bool shows_stall;
    const struct guest_report *report;
    const char *ready;
    const char *restart;
} stalls[] = {
    {RUNNING, true, NULL, "Running"},
    {RUNNING, true, ANSWER(REASON_DISK_FULL), "DiskFull"},
    {RUNNING STORED("DiskFull"), true, NULL, "DiskFull"},
    {RUNNING STORED("DiskFull"), true, ANSWER(REASON_NONE), "Running"},
    {RUNNING STORED("DiskFull"), false, ANSWER(REASON_DISK_FULL), "Running"},
    {RUNNING STORED("Starting"), true, NULL, "Running"},
    {RUNNING, true, &(const struct guest_report){.state = REPORT_OUTDATED, .stall.message = "m"},
     "Running", "LauncherOutdated"},
};

TABLE_TEST(a_stalled_guest_is_not_ready, stalls)
{
    struct vm_observed seen = observe((struct situation){"Always", stalls[_i].status, STARTED, 0});
    struct pod_record pod = *seen.pod;

    pod.shows_stall = stalls[_i].shows_stall;
    seen.pod = &pod;
    seen.guest_report = stalls[_i].report;
    struct vm_decision decision = vm_decide(&seen, &test_arena);
    ck_assert_pstr_eq(ready_reason(&decision), stalls[_i].ready);
    ck_assert_str_eq(restart_reason(&seen), text_or(stalls[_i].restart, "UpToDate"));
}

#define STARTING \
    RECORDED ", conditions: [{type: Ready, status: 'False', reason: Starting, message: m}]"

static const struct {
    const char *status;
    const char *pod;
    bool can_wait;
} slow_starts[] = {
    {STARTING, "spec: {}", true},
    {STARTING, ON_NODE, true},
    {STARTING, NO_IMAGE, false},
    {STARTING, STARTED, false},
    {STARTING ", powerAction: PowerOn", ON_NODE, false},
    {STARTING ", observedGeneration: 7", ON_NODE, false},
    {"", ON_NODE, false},
};

TABLE_TEST(only_a_notice_that_names_no_fault_can_wait, slow_starts)
{
    struct vm_observed seen =
        observe((struct situation){"Once", slow_starts[_i].status, slow_starts[_i].pod, 0});

    seen.now += seen.slow_start_seconds;
    struct vm_decision decision = vm_decide(&seen, &test_arena);

    ck_assert_int_eq(decision.action, VM_UPDATE_STATUS);
    ck_assert(vm_is_slow_start_notice(&seen.vm->status, &decision.status) ==
              slow_starts[_i].can_wait);
}

TEST(a_pod_that_is_recorded_late_does_not_blame_the_scheduler)
{
    struct vm_observed seen = observe((struct situation){"Once", "", GATED, 0});

    seen.now += 10 * seen.slow_start_seconds;
    struct vm_decision decision = vm_decide(&seen, &test_arena);
    ck_assert_str_eq(ready_reason(&decision), "Starting");
}

/* A pod of the first release has only its managedFields to tell which labels are its VM's. */
TEST(ungating_clears_managed_fields_only_where_they_are_not_needed)
{
    const char *const annotations[] = {"{}", "{davit.dev/inherited: '{}'}"};

    for (size_t has_list = 0; has_list < ARRAY_LEN(annotations); has_list++) {
        json_object *json = yaml(arena_printf(
            &test_arena, "{metadata: {name: vm-a-0, annotations: %s}}", annotations[has_list]));
        struct pod_record *pod = record_of(json, sizeof(*pod));

        pod_record_decode(json, &pod->meta);
        CLEANUP(json) json_object *patch = pod_record_ungate(pod);
        ck_assert_uint_eq(jlen(jget(patch, "metadata.managedFields")), has_list);
    }
}
