#include "guest/supervisor.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/timer.h"
#include "guest/qemu_args.h"
#include "guest/qmp.h"

/* A guest that is still booting misses the power button. */
#define PRESS_INTERVAL_MS (2 * SECOND_MS)
#define QUIT_PATIENCE_MS (5 * SECOND_MS)

static const int stop_signals[] = {SIGTERM, SIGINT};

struct supervisor {
    const struct machine *machine;
    void (*on_booted)(void *userdata);
    void *userdata;

    uv_process_t process;
    uv_pipe_t errors;
    uv_signal_t signals[ARRAY_LEN(stop_signals)];
    struct qmp qmp;
    struct timer *button;
    struct timer *deadline;
    int unfinished; /* Of the process, its standard error and QMP. */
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

static void on_event(const char *name, json_object *data, void *userdata)
{
    struct supervisor *supervisor = userdata;
    struct qemu_ending *ending = &supervisor->ending;

    if (text_equal(name, "RESUME") && !ending->booted) {
        ending->booted = true;
        supervisor->on_booted(supervisor->userdata);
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

static void on_deadline(void *userdata)
{
    struct supervisor *supervisor = userdata;

    if (supervisor->ending.grace_ran_out) {
        kill_qemu(supervisor);
        return;
    }
    LOG(WARN, "the grace period is over; cutting the power");
    supervisor->ending.grace_ran_out = true;
    timer_stop(supervisor->button);
    qmp_execute(&supervisor->qmp, "quit");
    timer_start(supervisor->deadline, QUIT_PATIENCE_MS);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct supervisor *supervisor = handle->data;

    (void)number;
    if (supervisor->ending.asked_to_stop)
        return;
    supervisor->ending.asked_to_stop = true;

    if (!supervisor->ending.booted) {
        kill_qemu(supervisor);
        return;
    }
    LOG(INFO, "asking the guest to shut down");

    /* QEMU pauses a guest whose disk is full, and a paused guest ignores the button. */
    qmp_execute(&supervisor->qmp, "cont");
    press_power_button(supervisor);
    timer_start(supervisor->deadline, supervisor->machine->plan->grace_seconds * SECOND_MS);
}

static void mask_stop_signals(int how)
{
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < ARRAY_LEN(stop_signals); i++)
        sigaddset(&set, stop_signals[i]);
    sigprocmask(how, &set, NULL);
}

void supervisor_defer_signals(void)
{
    mask_stop_signals(SIG_BLOCK);
}

static void accept_signals(struct supervisor *supervisor, uv_loop_t *loop)
{
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < ARRAY_LEN(stop_signals); i++) {
        uv_signal_init(loop, &supervisor->signals[i]);
        supervisor->signals[i].data = supervisor;
        uv_signal_start(&supervisor->signals[i], on_signal, stop_signals[i]);
    }
    mask_stop_signals(SIG_UNBLOCK);
}

static int spawn(struct supervisor *supervisor, uv_loop_t *loop, struct error *err)
{
    CLEANUP(string_list) struct string_list args = {0};
    uv_stdio_container_t files[QEMU_FD_COUNT] = {
        [STDOUT_FILENO] = {UV_INHERIT_FD, {.fd = STDOUT_FILENO}},
        [STDERR_FILENO] = {UV_CREATE_PIPE | UV_WRITABLE_PIPE,
                           {.stream = (uv_stream_t *)&supervisor->errors}},
        [QEMU_QMP_FD] = {UV_CREATE_PIPE | UV_READABLE_PIPE | UV_WRITABLE_PIPE,
                         {.stream = (uv_stream_t *)&supervisor->qmp.pipe}},
    };

    for (int fd = QEMU_FIRST_DISK_FD; fd < QEMU_FD_COUNT; fd++) {
        if (supervisor->machine->files[fd])
            files[fd] =
                (uv_stdio_container_t){UV_INHERIT_FD, {.fd = supervisor->machine->files[fd]}};
    }
    qemu_args_build(supervisor->machine, &args);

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

int supervisor_run(uv_loop_t *loop, const struct machine *machine,
                   void (*on_booted)(void *userdata), void *userdata, struct qemu_ending *ret,
                   struct error *err)
{
    /* libuv refers to these handles until the process exits. */
    static struct supervisor supervisor;

    supervisor = (struct supervisor){
        .machine = machine,
        .on_booted = on_booted,
        .userdata = userdata,
        .qmp = {.on_event = on_event, .on_closed = finish_part, .userdata = &supervisor},
        .button = timer_new(loop, press_power_button, &supervisor),
        .deadline = timer_new(loop, on_deadline, &supervisor),
        .unfinished = 3,
    };
    qmp_init(&supervisor.qmp, loop);
    uv_pipe_init(loop, &supervisor.errors, false);
    supervisor.errors.data = &supervisor;
    accept_signals(&supervisor, loop);
    if (spawn(&supervisor, loop, err) < 0)
        return error_code(err);

    uv_read_start((uv_stream_t *)&supervisor.errors, lend_chunk, on_errors);
    qmp_start(&supervisor.qmp);
    qmp_execute(&supervisor.qmp, "cont");
    uv_run(loop, UV_RUN_DEFAULT);
    *ret = supervisor.ending;
    return 0;
}
