#include "base/clock.h"
#include "controller/idle/decide.h"
#include "launcher/idle/counters.h"
#include "launcher/idle/gpu_probe.h"
#include "support.h"

enum {
    HOUR = 3600,
    START_MS = 1000,
    NOW = 1767323045, /* 2026-01-02T03:04:05Z */
};

/* Samples for `seconds`, while one counter rises at a steady rate. Returns the time afterwards. */
static int64_t run(struct meter *meter, enum counter counter, int64_t each_second, int64_t now,
                   int64_t seconds)
{
    struct sample sample = meter->latest;

    for (int64_t passed = 0; passed < seconds; passed += 15) {
        now += 15 * SECOND_MS;
        sample.counters[counter] += 15 * each_second;
        meter_note_sample(meter, &sample, now);
    }
    return now;
}

static struct meter new_meter(int64_t vcpus)
{
    struct meter meter = {.query = {HOUR}};

    meter_note_sample(&meter, &(struct sample){.vcpus = vcpus}, START_MS);
    return meter;
}

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the rows read best in this order. */
static const struct {
    enum counter counter;
    int64_t vcpus;
    int64_t allowed;
    enum activity activity;
} allowances[] = {
    {COUNTER_CPU_MS, 2, 110, ACTIVITY_CPU},
    {COUNTER_CPU_MS, 128, 740, ACTIVITY_CPU}, /* One busy thread still shows. */
    {COUNTER_DISK_BYTES, 1, 65536, ACTIVITY_DISK},
    {COUNTER_SENT_BYTES, 1, 256, ACTIVITY_NETWORK},
    {COUNTER_RECEIVED_BYTES, 1, 16384, ACTIVITY_NETWORK},
    {COUNTER_PRINTED_BYTES, 1, 16, ACTIVITY_CONSOLE},
    {COUNTER_TYPED_BYTES, 1, 0, ACTIVITY_CONSOLE},
    {COUNTER_TUNNEL_MARK, 1, 0, ACTIVITY_CONNECTION},
};

TABLE_TEST(only_use_above_an_allowance_is_activity, allowances)
{
    struct meter meter = new_meter(allowances[_i].vcpus);
    int64_t now = run(&meter, allowances[_i].counter, allowances[_i].allowed, START_MS, HOUR);

    ck_assert_int_eq(meter_answer(&meter, now).idle_seconds, HOUR);
    now = run(&meter, allowances[_i].counter, allowances[_i].allowed + 1, now, HOUR);
    ck_assert_int_lt(meter_answer(&meter, now).idle_seconds, 60);
    ck_assert_int_eq(meter.last_activity, allowances[_i].activity);
}

TEST(a_warning_needs_a_request_and_ends_with_activity_or_an_edit)
{
    struct meter meter = new_meter(1);
    int64_t now = run(&meter, COUNTER_CPU_MS, 0, START_MS, 44 * 60);

    ck_assert_int_eq(meter_take_notice(&meter, true, now), NOTICE_NONE);
    now = run(&meter, COUNTER_CPU_MS, 0, now, 60);
    ck_assert_int_eq(meter_take_notice(&meter, false, now), NOTICE_NONE);
    ck_assert_int_eq(meter_take_notice(&meter, true, now), NOTICE_WARNING);
    now = run(&meter, COUNTER_PRINTED_BYTES, 100, now, 15);
    ck_assert_int_eq(meter_take_notice(&meter, true, now), NOTICE_NONE);
    ck_assert_int_eq(meter_answer(&meter, now).warned_seconds.value, 15);

    meter.query.after = HOUR / 2;
    ck_assert_int_eq(meter_take_notice(&meter, true, now), NOTICE_WARNING);
    ck_assert_int_eq(meter_answer(&meter, now).warned_seconds.value, 0);
    now = run(&meter, COUNTER_TYPED_BYTES, 1, now, 15);
    ck_assert_int_eq(meter_take_notice(&meter, false, now), NOTICE_ALL_CLEAR);
    ck_assert(!meter_answer(&meter, now).warned_seconds.set);
}

TEST(only_the_guests_links_are_counted)
{
    const struct plan_interface interfaces[] = {{.link = "eth0", .binding = BINDING_USER},
                                                {.link = "net1", .binding = BINDING_BRIDGE}};
    const struct plan plan = {.interfaces = interfaces, .interface_count = 2};
    struct sample sample = {0};

    counters_read_network("Inter-| Receive | Transmit\n"
                          "  eth0: 1 0 0 0 0 0 0 0 20 0 0 0 0 0 0 0\n"
                          "  net1: 7 0 0 0 0 0 0 0 7 0 0 0 0 0 0 0\n"
                          "  tap1:300 0 0 0 0 0 0 0 4000 0 0 0 0 0 0 0\n",
                          &plan, &sample);
    ck_assert_int_eq(sample.counters[COUNTER_SENT_BYTES], 320);
    ck_assert_int_eq(sample.counters[COUNTER_RECEIVED_BYTES], 4001);
}

static const struct {
    const char *output;
    size_t len;
} readings[] = {
    {"7\n100\n", 2}, {" 7\r\n 0\r\n", 2}, {"7", 1},      {"7\n1\n2\n3", 2}, {"", 0},
    {NULL, 0},       {"7\n[N/A]", 0},     {"7\n101", 0}, {"7\n-1", 0},      {"7 %", 0},
};

TABLE_TEST(a_reading_has_only_percentages_of_the_guests_gpus, readings)
{
    const struct gpu_reading reading = gpu_reading_parse(readings[_i].output, 2);

    ck_assert_uint_eq(reading.len, readings[_i].len);
    ck_assert_int_eq(reading.percent[0], reading.len > 0 ? 7 : 0);
}

static const struct {
    struct idle_rule own;
    struct idle_rule class;
    int64_t suspend_after;
    int64_t shutdown_after;
} caps[] = {
    {{0}, {8, IDLE_SHUTDOWN}, 0, 8},
    {{2, IDLE_SHUTDOWN}, {8, IDLE_SHUTDOWN}, 0, 2},
    {{9, IDLE_SHUTDOWN}, {8, IDLE_SHUTDOWN}, 0, 8},
    {{2, IDLE_SUSPEND}, {8, IDLE_SHUTDOWN}, 2, 8},
    {{9, IDLE_SUSPEND}, {8, IDLE_SHUTDOWN}, 8, 8},
    {{9, IDLE_SHUTDOWN}, {8, IDLE_SUSPEND}, 8, 9},
    {{2, IDLE_SHUTDOWN}, {8, IDLE_SUSPEND}, 0, 2},
};

TABLE_TEST(a_class_caps_the_time_of_a_vms_rule, caps)
{
    struct idle_policy policy = idle_policy_of_vm(caps[_i].own);

    idle_policy_cap(&policy, caps[_i].class, "h100");
    ck_assert_int_eq(idle_policy_suspends(&policy) ? policy.suspend.after : 0,
                     caps[_i].suspend_after);
    ck_assert_int_eq(policy.shutdown.after, caps[_i].shutdown_after);
}

#define WARNED(at)                                                                                 \
    "conditions: [{type: Idle, status: 'True', reason: IdleWarning, lastTransitionTime: '" at "'}" \
    "]"
#define WARNED_LONG_AGO WARNED("2026-01-02T02:40:00Z")
#define OVERDUE "{idleSeconds: 3600, warnedSeconds: 900}"

/* A running guest with a rule of one hour, whose launcher has just given `answer`. */
static struct idle_observed observe(const char *status, const char *answer, enum idle_action action)
{
    json_object *json = yaml(arena_printf(
        &test_arena,
        "{metadata: {name: a}, spec: {}, status: {vmPodUID: p, startedAt: '2026-01-01T00:00:00Z', "
        "%s}}",
        status));
    struct vm_record *vm = record_of(json, sizeof(*vm));
    struct pod_record *pod = record_of(yaml("metadata: {name: vm-a-0, uid: p}"), sizeof(*pod));
    struct idle_report *report = record_of(yaml("metadata: {name: a, uid: p}"), sizeof(*report));

    vm_record_decode(json, &vm->meta);
    pod->launcher_runs = true;
    report->query = (struct idle_query){HOUR, action, false};
    idle_report_fill(report, &(struct channel_reply){.result = json_text(yaml(answer))}, NULL, NOW);
    return (struct idle_observed){vm, pod, report,
                                  idle_policy_of_vm((struct idle_rule){HOUR, action}), .now = NOW};
}

static const char *reason_of(const struct idle_decision *decision)
{
    const struct condition *idle = conditions_find(decision->status.conditions, VM_CONDITION_IDLE);

    return idle ? idle->reason : "";
}

static const struct {
    const char *status;
    const char *answer;
    const char *reason;
    int64_t wait; /* Until the next request; 0 for none. */
} answers[] = {
    {"", "{idleSeconds: 0}", "", 2700},
    {"", "{idleSeconds: 2000}", "", 700},
    {"", "{idleSeconds: 0, gpus: [{percent: 90}]}", "", 300},
    {"", "{idleSeconds: 2700, warnedSeconds: 0}", "IdleWarning", 60},
    {WARNED_LONG_AGO, OVERDUE, "IdleShutdown", 0},
    {WARNED_LONG_AGO, "{idleSeconds: 3, lastActivity: Disk}", "IdleWarningCancelled", 2697},

    /* Both the Event and the console must have given a whole warning. */
    {"", OVERDUE, "IdleWarning", 60},
    {WARNED("2026-01-02T03:00:00Z"), OVERDUE, "IdleWarning", 60},
    {WARNED_LONG_AGO, "{idleSeconds: 9000, warnedSeconds: 5}", "IdleWarning", 60},

    /* A user's order goes first, and a guest that is being moved or saved is left alone. */
    {WARNED_LONG_AGO ", powerAction: Reboot", OVERDUE, "IdleWarning", 0},
    {WARNED_LONG_AGO ", migration: {phase: Running}", OVERDUE, "IdleWarning", 0},
    {WARNED_LONG_AGO ", suspension: {phase: Saving}", OVERDUE, "IdleWarning", 0},

    /* A forged answer stops nothing, and cannot make the controller ask in a loop. */
    {"", "{idleSeconds: 900000000000}", "", 60},
    {WARNED_LONG_AGO, "{idleSeconds: 9000, warnedSeconds: 900, gpus: [{percent: 101}]}",
     "IdleWarning", 5},
    {"", "{idleSeconds: 1, lastActivity: Other}", "", 5},
};

TABLE_TEST(an_answer_leads_to_a_warning_and_only_then_to_a_stop, answers)
{
    const struct idle_observed seen =
        observe(answers[_i].status, answers[_i].answer, IDLE_SHUTDOWN);
    const struct idle_decision decision = idle_decide(&seen, &test_arena);
    bool stops = text_equal(answers[_i].reason, "IdleShutdown");

    ck_assert_str_eq(reason_of(&decision), answers[_i].reason);
    ck_assert_int_eq(decision.look_again_at, answers[_i].wait ? NOW + answers[_i].wait : 0);
    ck_assert_int_eq(decision.status.stopped_when_idle, stops);
    ck_assert_int_eq(decision.status.stop_reason, stops ? STOP_SHUTDOWN : STOP_NONE);
}

TEST(a_stale_answer_or_a_snapshot_puts_the_stop_off)
{
    struct idle_observed seen = observe(WARNED_LONG_AGO, OVERDUE, IDLE_SHUTDOWN);

    seen.now += 10;
    ck_assert(!idle_decide(&seen, &test_arena).status.stopped_when_idle);
    seen.now = NOW;
    seen.has_snapshot_under_way = true;
    ck_assert(!idle_decide(&seen, &test_arena).status.stopped_when_idle);
}

TEST(a_guest_that_cannot_be_suspended_runs_on_unless_a_rule_shuts_it_down)
{
    struct idle_observed seen = observe(WARNED_LONG_AGO, OVERDUE, IDLE_SUSPEND);

    ck_assert_int_eq(idle_decide(&seen, &test_arena).status.power_action, POWER_SUSPEND);

    seen = observe("suspension: {phase: Failed, message: Full., requestedAt: "
                   "'2026-01-02T03:00:00Z'}",
                   "{idleSeconds: 9000}", IDLE_SUSPEND);
    struct idle_decision decision = idle_decide(&seen, &test_arena);
    ck_assert(decision.asks && decision.query.only_measures);

    ((struct idle_report *)seen.report)->query = decision.query;
    decision = idle_decide(&seen, &test_arena);
    ck_assert_str_eq(reason_of(&decision), "IdleCannotSuspend");
    ck_assert_int_eq(decision.status.power_action, POWER_NONE);

    seen.now += HOUR;
    ck_assert(!idle_decide(&seen, &test_arena).query.only_measures);

    idle_policy_cap(&seen.policy, (struct idle_rule){2 * (int64_t)HOUR, IDLE_SHUTDOWN}, "h100");
    decision = idle_decide(&seen, &test_arena);
    ck_assert_int_eq(decision.query.action, IDLE_SHUTDOWN);
    ck_assert_int_eq(decision.query.after, 2 * (int64_t)HOUR);
}

static const struct {
    const char *durations;
    const char *path;
    const char *message;
} class_faults[] = {
    {"idle: {after: 0s}", "spec.idle.after", "must be from 10s to 8760h"},
    {"idle: {after: 2d}", "spec.idle.after", "write two days as 48h"},
    {"maxIdle: 0s", "spec.maxIdle", "must be at least 1s"},
    {"saveUpAfter: 1w", "spec.saveUpAfter", "unknown unit"},
};

TABLE_TEST(each_duration_of_a_class_names_its_own_limits, class_faults)
{
    json_object *json =
        yaml(arena_printf(&test_arena, "{metadata: {name: k}, spec: {resourceName: a.com/k, %s}}",
                          class_faults[_i].durations));
    struct gpu_class *class = record_of(json, sizeof(*class));

    gpu_class_decode(json, class);
    ck_assert_pstr_eq(class->fault.path, class_faults[_i].path);
    assert_contains(class->fault.message, class_faults[_i].message);
}
