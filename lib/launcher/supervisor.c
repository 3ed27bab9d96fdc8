#include "launcher/supervisor.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "base/timer.h"
#include "device/sysfs.h"
#include "launcher/common/timeout.h"
#include "launcher/console.h"
#include "launcher/qemu/args.h"
#include "launcher/qemu/qmp.h"
#include "plan/control.h"

/* A guest that is still booting misses the power button. */
#define PRESS_INTERVAL_MS (2 * SECOND_MS)
#define QUIT_TIMEOUT_MS (5 * SECOND_MS)
#define POLL_INTERVAL_MS SECOND_MS
#define FULL_DISK_RETRY_MS (5 * SECOND_MS)

static const int stop_signals[] = {SIGTERM, SIGINT};

struct supervisor {
    struct supervision supervision;
    uv_process_t process;
    uv_pipe_t errors;
    uv_signal_t signals[ARRAY_LEN(stop_signals)];
    struct qmp qmp;
    struct console console;
    uv_fs_event_t watch;
    struct timer *poll;
    struct control control; /* As last obeyed. */
    struct timer *full_disk;
    struct timer *button;
    struct timer *deadline;
    int unfinished; /* Of the process, its console, its standard error and QMP. */
    bool is_quitting;
    bool exited;
    char chunk[512];
    struct qemu_ending ending;
};

static void finish_part(void *userdata)
{
    struct supervisor *supervisor = userdata;

    if (--supervisor->unfinished == 0)
        uv_stop(supervisor->process.loop);
}

static void on_qemu_exit(uv_process_t *process, int64_t status, int signal_number)
{
    struct supervisor *supervisor = process->data;

    supervisor->exited = true;
    supervisor->ending.exit_status = (int)status;
    supervisor->ending.signal = signal_number;
    finish_part(supervisor);
}

static void lend_chunk(uv_handle_t *handle, size_t suggested, uv_buf_t *ret)
{
    struct supervisor *supervisor = handle->data;

    (void)suggested;
    *ret = uv_buf_init(supervisor->chunk, sizeof(supervisor->chunk));
}

static void on_errors(uv_stream_t *stream, ssize_t len, const uv_buf_t *data)
{
    struct supervisor *supervisor = stream->data;
    char *words = supervisor->ending.last_words;
    size_t size = sizeof(supervisor->ending.last_words);

    if (len < 0) {
        uv_read_stop(stream);
        finish_part(supervisor);
        return;
    }

    fwrite(data->base, 1, (size_t)len, stderr);
    CLEANUP(heap) char *all = xasprintf("%s%.*s", words, (int)len, data->base);
    size_t kept = MIN(strlen(all), size - 1);
    memcpy(words, all + strlen(all) - kept, kept + 1);
}

/* QEMU has paused the guest rather than fail its write, and tries that again when it goes on. */
static void retry_full_disk(void *userdata)
{
    struct supervisor *supervisor = userdata;

    if (!supervisor->control.paused || supervisor->ending.asked_to_stop)
        qmp_execute(&supervisor->qmp, "cont");
}

static void on_event(const char *name, json_object *data, void *userdata)
{
    struct supervisor *supervisor = userdata;
    struct qemu_ending *ending = &supervisor->ending;

    if (text_equal(name, "RESUME") && !ending->booted) {
        ending->booted = true;
        supervisor->supervision.on_booted(supervisor->supervision.userdata);
    }
    if (text_equal(name, "BLOCK_IO_ERROR") && text_equal(jget_str(data, "action"), "stop") &&
        !timer_running(supervisor->full_disk)) {
        LOG(WARN, "the guest is frozen until there is room for its disk",
            {"disk", jget_str(data, "node-name")});
        timer_start(supervisor->full_disk, FULL_DISK_RETRY_MS);
    }
    if (text_equal(name, "SHUTDOWN") && !ending->shutdown_cause[0])
        text_format(ending->shutdown_cause, sizeof(ending->shutdown_cause), "%s",
                    text_or(jget_str(data, "reason"), ""));
}

static void kill_qemu(struct supervisor *supervisor)
{
    if (!supervisor->exited)
        uv_process_kill(&supervisor->process, SIGKILL);
}

static void press_power_button(void *userdata)
{
    struct supervisor *supervisor = userdata;

    qmp_execute(&supervisor->qmp, "system_powerdown");
    timer_start(supervisor->button, PRESS_INTERVAL_MS);
}

static void cut_power(struct supervisor *supervisor)
{
    supervisor->is_quitting = true;
    timer_stop(supervisor->button);
    qmp_execute(&supervisor->qmp, "quit");
    timer_start(supervisor->deadline, QUIT_TIMEOUT_MS);
}

static void on_deadline(void *userdata)
{
    struct supervisor *supervisor = userdata;

    if (supervisor->is_quitting) {
        kill_qemu(supervisor);
        return;
    }
    LOG(WARN, "the grace period is over; cutting the power");
    supervisor->ending.grace_ran_out = true;
    cut_power(supervisor);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct supervisor *supervisor = handle->data;

    (void)number;
    if (supervisor->ending.asked_to_stop || supervisor->is_quitting)
        return;
    supervisor->ending.asked_to_stop = true;

    if (!supervisor->ending.booted) {
        kill_qemu(supervisor);
        return;
    }
    LOG(INFO, "asking the guest to shut down");

    /* A paused guest ignores the button. QEMU also pauses one whose disk is full. */
    qmp_execute(&supervisor->qmp, "cont");
    press_power_button(supervisor);
    timer_start(supervisor->deadline,
                supervisor->supervision.machine->plan->grace_seconds * SECOND_MS);
}

/* For `--attach state`. */
static void publish_control(const struct supervisor *supervisor, const char *text)
{
    CLEANUP(heap) char *path = machine_path(supervisor->supervision.machine, OBEYED_CONTROL_PATH);
    struct error err;

    if (file_replace(path, text, &err) < 0)
        LOG(WARN, "cannot note what has been done", {"error", error_text(&err)});
}

static void obey_control(struct supervisor *supervisor)
{
    CLEANUP(arena) struct arena arena = {0};
    const struct control was = supervisor->control;
    const char *text =
        sysfs_text(supervisor->supervision.control_folder, CONTROL_FILE_NAME, &arena);

    if (!text || !supervisor->ending.booted || supervisor->ending.power_was_cut)
        return;

    const struct control wanted = supervisor->control = control_decode(text);
    if (wanted.powered_off) {
        LOG(INFO, "cutting the power");
        supervisor->ending.power_was_cut = true;
        cut_power(supervisor);
    }
    if (wanted.powered_off || supervisor->ending.asked_to_stop)
        return;

    if (wanted.resets > was.resets) {
        LOG(INFO, "resetting the guest");
        qmp_execute(&supervisor->qmp, "system_reset");
    }
    if (wanted.paused != was.paused) {
        LOG(INFO, wanted.paused ? "pausing the guest" : "resuming the guest");
        qmp_execute(&supervisor->qmp, wanted.paused ? "stop" : "cont");
    }
    if (!control_equal(wanted, was))
        publish_control(supervisor, text);
}

/* The kubelet swaps a link to change the files, so the event names none of them. */
static void on_folder_change(uv_fs_event_t *watch, const char *name, int events, int status)
{
    (void)name;
    (void)events;
    (void)status;
    obey_control(watch->data);
}

static void on_poll(void *userdata)
{
    struct supervisor *supervisor = userdata;

    obey_control(supervisor);
    timer_start(supervisor->poll, POLL_INTERVAL_MS);
}

/* A node has only so many inotify instances for all its pods. */
static void watch_control(struct supervisor *supervisor, uv_loop_t *loop)
{
    uv_fs_event_init(loop, &supervisor->watch);
    supervisor->watch.data = supervisor;
    if (uv_fs_event_start(&supervisor->watch, on_folder_change,
                          supervisor->supervision.control_folder, 0) < 0)
        timer_start(supervisor->poll, POLL_INTERVAL_MS);
}

static int pin_vcpus(const struct machine *machine, json_object *vcpus)
{
    JSON_FOREACH(vcpu, vcpus) {
        cpu_set_t one;

        CPU_ZERO(&one);
        CPU_SET(machine->locality.host_cpus[jget_int(vcpu, "cpu-index") % PLAN_MAX_VCPUS], &one);
        if (sched_setaffinity((pid_t)jget_int(vcpu, "thread-id"), sizeof(one), &one) < 0)
            return -1;
    }
    return 0;
}

static void on_result(const char *command, json_object *result, void *userdata)
{
    struct supervisor *supervisor = userdata;
    struct qemu_ending *ending = &supervisor->ending;

    if (text_equal(command, "cont"))
        obey_control(supervisor);
    if (!text_equal(command, "query-cpus-fast"))
        return;

    if (pin_vcpus(supervisor->supervision.machine, result) == 0) {
        qmp_execute(&supervisor->qmp, "cont");
        return;
    }
    text_format(ending->last_words, sizeof(ending->last_words), "cannot pin its vCPUs: %s",
                strerror(errno));
    kill_qemu(supervisor);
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

static int spawn(struct supervisor *supervisor, uv_loop_t *loop, struct error *err)
{
    const struct machine *machine = supervisor->supervision.machine;
    CLEANUP(string_list) struct string_list args = {0};
    uv_stdio_container_t files[QEMU_FD_COUNT] = {
        [STDIN_FILENO] = {UV_CREATE_PIPE | UV_READABLE_PIPE,
                          {.stream = (uv_stream_t *)&supervisor->console.input}},
        [STDOUT_FILENO] = {UV_CREATE_PIPE | UV_WRITABLE_PIPE,
                           {.stream = (uv_stream_t *)&supervisor->console.output}},
        [STDERR_FILENO] = {UV_CREATE_PIPE | UV_WRITABLE_PIPE,
                           {.stream = (uv_stream_t *)&supervisor->errors}},
        [QEMU_QMP_FD] = {UV_CREATE_PIPE | UV_READABLE_PIPE | UV_WRITABLE_PIPE,
                         {.stream = (uv_stream_t *)&supervisor->qmp.pipe}},
    };

    for (int fd = QEMU_FIRST_DISK_FD; fd < QEMU_FD_COUNT; fd++) {
        if (machine->files[fd])
            files[fd] = (uv_stdio_container_t){UV_INHERIT_FD, {.fd = machine->files[fd]}};
    }
    qemu_args_build(machine, &args);

    const uv_process_options_t options = {
        .file = args.items[0],
        .args = args.items,
        .stdio = files,
        .stdio_count = QEMU_FD_COUNT,
        .exit_cb = on_qemu_exit,
    };
    int r = uv_spawn(loop, &supervisor->process, &options);
    if (r < 0)
        return error_set(err, r, "cannot run %s: %s", args.items[0], uv_strerror(r));
    supervisor->process.data = supervisor;
    return 0;
}

int supervisor_run(uv_loop_t *loop, const struct supervision *supervision, struct qemu_ending *ret,
                   struct error *err)
{
    /* libuv refers to these handles until the process exits. */
    static struct supervisor supervisor;
    CLEANUP(heap) char *console_path = machine_path(supervision->machine, CONSOLE_SOCKET_PATH);

    supervisor = (struct supervisor){
        .supervision = *supervision,
        .qmp = {on_event, on_result, finish_part, .userdata = &supervisor},
        .console = {finish_part, .userdata = &supervisor},
        .full_disk = timer_new(loop, retry_full_disk, &supervisor),
        .button = timer_new(loop, press_power_button, &supervisor),
        .deadline = timer_new(loop, on_deadline, &supervisor),
        .poll = timer_new(loop, on_poll, &supervisor),
        .unfinished = 4,
    };
    qmp_init(&supervisor.qmp, loop);
    uv_pipe_init(loop, &supervisor.errors, false);
    supervisor.errors.data = &supervisor;
    accept_signals(&supervisor, loop);
    if (console_listen(&supervisor.console, loop, console_path, err) < 0 ||
        spawn(&supervisor, loop, err) < 0)
        return error_code(err);

    uv_read_start((uv_stream_t *)&supervisor.errors, lend_chunk, on_errors);
    console_start(&supervisor.console);
    watch_control(&supervisor, loop);
    qmp_start(&supervisor.qmp);
    qmp_execute(&supervisor.qmp,
                supervision->machine->plan->dedicated_cpus ? "query-cpus-fast" : "cont");
    uv_run(loop, UV_RUN_DEFAULT);
    *ret = supervisor.ending;
    return 0;
}
