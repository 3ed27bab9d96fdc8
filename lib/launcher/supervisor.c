#include "launcher/supervisor.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "base/timer.h"
#include "launcher/channel_server.h"
#include "launcher/common/stop_signals.h"
#include "launcher/console.h"
#include "launcher/control_file.h"
#include "launcher/modules.h"
#include "launcher/qemu/qmp.h"
#include "launcher/qemu_process.h"
#include "launcher/stall_marker.h"
#include "launcher/supervisor_decide.h"

/* The run is over when these have ended: QEMU's process, console, standard error and QMP. */
enum {
    PART_COUNT = 4
};

#define AGENT_SHUTDOWN_TIMEOUT_MS (5 * SECOND_MS)

static const int stop_signals[] = {SIGTERM, SIGINT};

struct supervisor {
    struct supervisor_options options;
    struct supervisor_state state;
    struct qemu_process process;
    uv_signal_t signals[ARRAY_LEN(stop_signals)];
    struct qmp *qmp;
    struct agent *agent;
    struct console console;
    struct control_file control_file;
    struct control last_read_control;
    struct channel_server channel;
    struct module_host module_host;
    struct health health; /* The last that was known. */
    struct timer *wake;
    int ended_parts;
};

/* A command that QEMU has yet to answer. */
struct sent_command {
    struct supervisor *supervisor;
    enum supervisor_command command;
};

static void reconcile(void *userdata);

/* Returns a description of the failure, or NULL. `vcpus` is the reply to query-cpus-fast. */
static const char *pin_vcpus(const struct machine *machine, json_object *vcpus)
{
    JSON_FOREACH(vcpu, vcpus) {
        cpu_set_t one;

        CPU_ZERO(&one);
        CPU_SET(machine->locality.host_cpus[jget_int(vcpu, "cpu-index") % PLAN_MAX_VCPUS], &one);
        if (sched_setaffinity((pid_t)jget_int(vcpu, "thread-id"), sizeof(one), &one) < 0)
            return strerror(errno);
    }
    return NULL;
}

static void on_vcpus_listed(const struct qmp_reply *reply, void *userdata)
{
    struct supervisor *supervisor = userdata;
    struct supervisor_observed *observed = &supervisor->state.observed;

    /* QEMU is exiting, and its own message says why. */
    if (reply->code == -EPIPE)
        return;

    const char *failure =
        reply->code < 0 ? reply->error : pin_vcpus(supervisor->options.machine, reply->value);
    observed->pinning = failure ? PINNING_FAILED : PINNING_DONE;
    if (failure)
        text_format(observed->stderr_tail, sizeof(observed->stderr_tail),
                    "cannot pin its vCPUs: %s", failure);
    reconcile(supervisor);
}

static void on_boot_sector_saved(const struct qmp_reply *reply, void *userdata)
{
    struct supervisor *supervisor = userdata;
    CLEANUP(heap) char *path = machine_path(supervisor->options.machine, BOOT_SECTOR_PATH);
    CLEANUP(heap) char *sector = NULL;
    size_t len = 0;
    struct error err;

    if (reply->code < 0 || file_read(path, BOOT_SECTOR_BYTES, &sector, &len, &err) < 0 ||
        len != BOOT_SECTOR_BYTES) {
        LOG(WARN, "cannot look at the guest's boot sector", {"error", reply->error});
        return;
    }
    firmware_log_note_boot_sector(&supervisor->state.observed.firmware, sector);
    reconcile(supervisor);
}

static void save_boot_sector(struct supervisor *supervisor)
{
    CLEANUP(heap) char *path = machine_path(supervisor->options.machine, BOOT_SECTOR_PATH);
    json_object *arguments = JOBJ({"val", jint(BOOT_SECTOR_ADDRESS)},
                                  {"size", jint(BOOT_SECTOR_BYTES)}, {"filename", jstr(path)});

    qmp_send(supervisor->qmp,
             (struct qmp_command){"pmemsave", arguments, on_boot_sector_saved, supervisor});
}

static void publish_control(const struct supervisor *supervisor)
{
    CLEANUP(heap) char *path = machine_path(supervisor->options.machine, APPLIED_CONTROL_PATH);
    CLEANUP(json)
    json_object *control = fields_encode(control_fields, &supervisor->state.issued.published);
    struct error err;

    if (file_replace(path, json_text(control), &err) < 0)
        LOG(WARN, "cannot record the applied control", {"error", error_text(&err)});
}

static void on_reply(const struct qmp_reply *reply, void *userdata)
{
    const struct sent_command sent = *(struct sent_command *)userdata;

    free(userdata);
    if (reply->code == -EPIPE)
        return;
    if (reply->code < 0)
        LOG(WARN, "QEMU refused a command", {"error", reply->error});
    supervisor_note_reply(&sent.supervisor->state, sent.command, reply->value, reply->error,
                          clock_monotonic_ms());
    reconcile(sent.supervisor);
}

static void execute(struct supervisor *supervisor, enum supervisor_command command,
                    const char *name)
{
    struct sent_command *sent = NEW(struct sent_command);

    *sent = (struct sent_command){supervisor, command};
    if (!qmp_send(supervisor->qmp, (struct qmp_command){name, NULL, on_reply, sent}))
        free(sent);
}

/* The agent sends no reply if it succeeds. */
static void on_agent_shutdown(const struct agent_reply *reply, void *userdata)
{
    (void)userdata;
    if (reply->code == -EIO || reply->code == -ENOTSUP)
        LOG(WARN, "the guest agent refused to shut the guest down", {"error", reply->error});
}

static void apply(struct supervisor *supervisor, enum supervisor_command command)
{
    switch (command) {
    case COMMAND_WAIT:
        break;
    case COMMAND_PIN_VCPUS:
        qmp_send(supervisor->qmp,
                 (struct qmp_command){"query-cpus-fast", NULL, on_vcpus_listed, supervisor});
        break;
    case COMMAND_ADMIT:
        tpm_take_over_volume(supervisor->options.tpm);
        supervisor->options.on_booted(supervisor->options.userdata);
        if (supervisor->state.wanted.control.paused)
            agent_note_event(supervisor->agent, "STOP", NULL);
        break;
    case COMMAND_START:
    case COMMAND_RETRY_WRITE:
        execute(supervisor, command, "cont");
        break;
    case COMMAND_RESET:
        LOG(INFO, "resetting the guest");
        execute(supervisor, command, "system_reset");
        break;
    case COMMAND_PAUSE:
        LOG(INFO, "pausing the guest");
        execute(supervisor, command, "stop");
        break;
    case COMMAND_RESUME:
        LOG(INFO, "resuming the guest");
        execute(supervisor, command, "cont");
        break;
    case COMMAND_STAND_STILL:
        execute(supervisor, command, "stop");
        break;
    case COMMAND_WAKE:
        LOG(INFO, "waking the guest, which has put itself to sleep");
        execute(supervisor, command, "system_wakeup");
        break;
    case COMMAND_QUERY_STATE:
        execute(supervisor, command, "query-status");
        break;
    case COMMAND_READ_BOOT_SECTOR:
        save_boot_sector(supervisor);
        break;
    case COMMAND_ABANDON:
        execute(supervisor, command, "quit");
        break;
    case COMMAND_PUBLISH_CONTROL:
        publish_control(supervisor);
        break;
    case COMMAND_BEGIN_SHUTDOWN:
        LOG(INFO, "asking the guest to shut down");
        execute(supervisor, command, "cont"); /* A paused guest would not see the power button. */
        break;
    case COMMAND_PRESS_POWER_BUTTON:
        execute(supervisor, command, "system_powerdown");
        break;
    case COMMAND_ASK_AGENT_TO_SHUT_DOWN:
        agent_send(supervisor->agent,
                   (struct agent_command){"guest-shutdown", .timeout_ms = AGENT_SHUTDOWN_TIMEOUT_MS,
                                          .on_reply = on_agent_shutdown});
        break;
    case COMMAND_END_GRACE_PERIOD:
        LOG(WARN, "the grace period is over; cutting the power");
        execute(supervisor, command, "quit");
        break;
    case COMMAND_CUT_POWER:
        LOG(INFO, "cutting the power");
        execute(supervisor, command, "quit");
        break;
    case COMMAND_KILL:
        if (supervisor->state.wanted.ending.reason)
            tpm_kill(supervisor->options.tpm);
        qemu_process_kill(&supervisor->process);
        break;
    }
}

static void publish_health(struct supervisor *supervisor, const struct health *health)
{
    if (!text_equal(health->message, supervisor->health.message))
        stall_marker_update(supervisor->options.marker_folder, health);
    supervisor->health = *health;
    channel_server_answer(&supervisor->channel, health);
}

static struct health find_health(const struct supervisor *supervisor, int64_t now)
{
    struct health health = health_of(&supervisor->state, supervisor->options.machine->plan, now);
    const char *message = NULL;
    enum reason stall = modules_find_stall(&message);

    if (!health.reason && stall) {
        health.reason = stall;
        text_format(health.message, sizeof(health.message), "%s", message);
    }
    return health;
}

/* Runs after every change of the state. */
static void reconcile(void *userdata)
{
    struct supervisor *supervisor = userdata;
    int64_t now = clock_monotonic_ms();
    struct supervisor_decision decision;

    supervisor->state.observed.agent_is_ready = agent_presence(supervisor->agent) == AGENT_READY;
    supervisor->state.observed.thaw_wanted_at = agent_thaw_wanted_at(supervisor->agent);
    supervisor->state.wanted.is_held = modules_hold_start();
    do {
        decision = supervisor_decide(&supervisor->state, now);
        supervisor_note_command(&supervisor->state, decision.command, now);
        apply(supervisor, decision.command);
    } while (decision.command != COMMAND_WAIT);

    const struct health health = find_health(supervisor, now);
    if (health.is_known)
        publish_health(supervisor, &health);

    modules_note_state();

    int64_t wake_at = decision.wake_at;
    if (health.changes_at && (!wake_at || health.changes_at < wake_at))
        wake_at = health.changes_at;
    if (wake_at)
        timer_start(supervisor->wake, wake_at - now);
    else
        timer_stop(supervisor->wake);
}

static void on_part_ended(void *userdata)
{
    struct supervisor *supervisor = userdata;

    if (++supervisor->ended_parts == PART_COUNT)
        uv_stop(supervisor->module_host.loop);
}

static void on_qemu_exit(int status, int signal_number, void *userdata)
{
    struct supervisor *supervisor = userdata;

    supervisor->state.observed.exited = true;
    supervisor->state.observed.exit_status = status;
    supervisor->state.observed.signal = signal_number;
    on_part_ended(supervisor);
}

static void on_stderr(const char *data, size_t len, void *userdata)
{
    struct supervisor *supervisor = userdata;

    supervisor_note_stderr(&supervisor->state, data, len);
}

static void note_firmware_output(const char *data, size_t len, void *userdata)
{
    struct supervisor *supervisor = userdata;
    struct firmware_log *log = &supervisor->state.observed.firmware;
    bool had_found_nothing = firmware_log_found_nothing(log);

    firmware_log_feed(log, data, len);
    if (firmware_log_found_nothing(log) != had_found_nothing || log->has_unread_boot_sector)
        reconcile(supervisor);
}

static void on_event(const char *name, json_object *data, void *userdata)
{
    struct supervisor *supervisor = userdata;
    const struct supervisor_observed *observed = &supervisor->state.observed;
    bool had_booted = observed->booted;

    supervisor_note_event(&supervisor->state, name, data, clock_monotonic_ms());
    if (observed->booted && !had_booted)
        supervisor->options.on_booted(supervisor->options.userdata);
    agent_note_event(supervisor->agent, name, data);
    modules_note_event(name, data);
    reconcile(supervisor);
}

static void on_task(const struct channel_task *task, void *userdata)
{
    struct supervisor *supervisor = userdata;
    const struct channel_reply refusal = {.error = CHANNEL_UNSUPPORTED,
                                          .message = "a VM's launcher has no such operation"};

    if (channel_asks_for_health(task->operation)) {
        supervisor_note_request(&supervisor->state, task->operation);
        reconcile(supervisor);
    } else if (!modules_take_request(task)) {
        channel_server_reply(&supervisor->channel, task->ticket, refusal);
    }
}

/* A file that has not changed may be older than the control that came with an incoming guest. */
static void on_control(struct control control, void *userdata)
{
    struct supervisor *supervisor = userdata;

    if (control_equal(control, supervisor->last_read_control))
        return;
    supervisor->last_read_control = control;
    supervisor_note_control(&supervisor->state, control);
    reconcile(supervisor);
}

static void on_tpm_ended(const char *description, void *userdata)
{
    struct supervisor *supervisor = userdata;

    supervisor_note_tpm_end(&supervisor->state, description);
    reconcile(supervisor);
}

static void set_standstill(void *userdata, bool is_wanted)
{
    struct supervisor *supervisor = userdata;

    supervisor_note_standstill(&supervisor->state, is_wanted);
    reconcile(supervisor);
}

static void set_custody(void *userdata, enum custody custody)
{
    struct supervisor *supervisor = userdata;

    supervisor_note_custody(&supervisor->state, custody);
    reconcile(supervisor);
}

static void admit(void *userdata, const struct control *latest)
{
    struct supervisor *supervisor = userdata;

    supervisor_note_admission(&supervisor->state, latest);
    reconcile(supervisor);
}

static void foretell_ending(void *userdata, enum reason reason, const char *message)
{
    struct supervisor *supervisor = userdata;
    struct supervisor_state *state = &supervisor->state;

    state->wanted.ending = (struct foretold_ending){reason, message, clock_monotonic_ms()};
    supervisor->options.on_foretold(state->wanted.ending, state->observed.booted,
                                    supervisor->options.userdata);
    reconcile(supervisor);
}

static void end_run(void *userdata)
{
    struct supervisor *supervisor = userdata;

    supervisor->state.wanted.end = true;
    supervisor_note_custody(&supervisor->state, CUSTODY_BARRED);
    reconcile(supervisor);
}

static struct module_host module_host_of(struct supervisor *supervisor, uv_loop_t *loop)
{
    return (struct module_host){
        .loop = loop,
        .machine = supervisor->options.machine,
        .qmp = supervisor->qmp,
        .channel = &supervisor->channel,
        .state = &supervisor->state,
        .agent = supervisor->agent,
        .console = &supervisor->console,
        .set_standstill = set_standstill,
        .supervisor = supervisor,
        .notify = reconcile,
        .set_custody = set_custody,
        .admit = admit,
        .foretell_ending = foretell_ending,
        .end_run = end_run,
        .describe_modules = modules_describe,
        .modules_busy_with = modules_busy_with,
    };
}

static struct firmware_log restore_firmware_log(const struct described_firmware *described)
{
    struct firmware_log log = {
        .line_has_ended = described->line_has_ended,
        .in_shell = described->in_shell,
        .refused_loader = described->refused_loader,
        .boot_sector_is_empty = described->boot_sector_is_empty,
    };

    text_format(log.line, sizeof(log.line), "%s", text_or(described->line, ""));
    log.len = strlen(log.line);
    return log;
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct supervisor *supervisor = handle->data;

    (void)number;
    supervisor_note_termination(&supervisor->state);
    agent_note_termination(supervisor->agent);
    reconcile(supervisor);
}

static void accept_signals(struct supervisor *supervisor, uv_loop_t *loop)
{
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < ARRAY_LEN(stop_signals); i++) {
        uv_signal_init(loop, &supervisor->signals[i]);
        supervisor->signals[i].data = supervisor;
        uv_signal_start(&supervisor->signals[i], on_signal, stop_signals[i]);
    }
    stop_signals_accept();
}

static int start_qemu(struct supervisor *supervisor, uv_loop_t *loop, struct error *err)
{
    int ends[2];
    int agent_ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, agent_ends) < 0)
        return error_from_errno(err, "cannot create a socket for QEMU");

    CLEANUP(fd) int qemus_end = ends[1];
    CLEANUP(fd) int qemus_agent_end = agent_ends[1];
    supervisor->agent = agent_open(loop, agent_ends[0], reconcile, supervisor);
    supervisor->qmp =
        qmp_open(loop, ends[0],
                 (struct qmp_listener){on_event, on_part_ended, supervisor, .allows_urgent = true});

    const struct qemu_connections connections = {&supervisor->console, qemus_end, qemus_agent_end};
    return qemu_process_start(&supervisor->process, loop, supervisor->options.machine, connections,
                              err);
}

int supervisor_run(uv_loop_t *loop, const struct supervisor_options *options,
                   struct supervisor_state *ret, struct error *err)
{
    /* The supervisor is static, because libuv refers to its handles until the process exits. */
    static struct supervisor supervisor;
    const struct plan *plan = options->machine->plan;
    CLEANUP(heap) char *console_path = machine_path(options->machine, CONSOLE_SOCKET_PATH);
    CLEANUP(heap) char *channel_path = machine_path(options->machine, CHANNEL_SOCKET_PATH);

    supervisor = (struct supervisor){
        .options = *options,
        .state.wanted = {.pinned_vcpus = plan->dedicated_cpus,
                         .grace_ms = plan->grace_seconds * SECOND_MS,
                         .is_incoming = options->machine->incoming},
        .process = {on_qemu_exit, on_stderr, on_part_ended, note_firmware_output,
                    .userdata = &supervisor},
        .console = {on_part_ended, .userdata = &supervisor},
        .control_file = {options->control_folder, on_control, .userdata = &supervisor},
        .channel = {options->pod_uid, on_task, .userdata = &supervisor},
        .wake = timer_new(loop, reconcile, &supervisor),
    };
    if (options->machine->incoming)
        supervisor.state.observed.firmware =
            restore_firmware_log(&options->machine->incoming->firmware);

    /* BIOS writes to a debug port, and UEFI to the console. A kernel is booted in any case. */
    if (!plan->kernel && !plan_boots_with_bios(plan))
        supervisor.console.on_output = note_firmware_output;

    stall_marker_prepare(options->marker_folder);
    accept_signals(&supervisor, loop);
    if (console_listen(&supervisor.console, loop, console_path, err) < 0 ||
        channel_server_listen(&supervisor.channel, loop, channel_path, err) < 0 ||
        start_qemu(&supervisor, loop, err) < 0)
        return error_code(err);

    supervisor.module_host = module_host_of(&supervisor, loop);
    if (options->tpm)
        tpm_follow(options->tpm, on_tpm_ended, &supervisor);
    modules_start(&supervisor.module_host);
    control_file_follow(&supervisor.control_file, loop);
    reconcile(&supervisor);
    uv_run(loop, UV_RUN_DEFAULT);
    *ret = supervisor.state;
    return 0;
}
