#include "launcher/qemu_process.h"

#include <stdio.h>
#include <unistd.h>

#include "launcher/qemu/args.h"

static void on_qemu_exit(uv_process_t *handle, int64_t status, int signal_number)
{
    struct qemu_process *process = handle->data;

    process->on_exit((int)status, signal_number, process->userdata);
}

static void lend_chunk(uv_handle_t *handle, size_t suggested, uv_buf_t *ret)
{
    struct qemu_process *process = handle->data;

    (void)suggested;
    *ret = uv_buf_init(process->chunk, sizeof(process->chunk));
}

static void on_stderr(uv_stream_t *stream, ssize_t len, const uv_buf_t *data)
{
    struct qemu_process *process = stream->data;

    if (len < 0) {
        uv_read_stop(stream);
        process->on_stderr_closed(process->userdata);
        return;
    }
    fwrite(data->base, 1, (size_t)len, stderr);
    process->on_stderr(data->base, (size_t)len, process->userdata);
}

static void on_debug_port(uv_stream_t *stream, ssize_t len, const uv_buf_t *data)
{
    struct qemu_process *process = stream->data;

    if (len < 0)
        uv_read_stop(stream);
    else
        process->on_debug_port(data->base, (size_t)len, process->userdata);
}

static uv_stdio_container_t new_pipe(uv_pipe_t *pipe, uv_stdio_flags direction)
{
    return (uv_stdio_container_t){UV_CREATE_PIPE | direction, {.stream = (uv_stream_t *)pipe}};
}

static int spawn(struct qemu_process *process, uv_loop_t *loop, const struct machine *machine,
                 struct qemu_connections connections, struct error *err)
{
    CLEANUP(string_list) struct string_list args = {0};
    uv_stdio_container_t files[QEMU_FD_COUNT] = {
        [STDIN_FILENO] = new_pipe(&connections.console->input, UV_READABLE_PIPE),
        [STDOUT_FILENO] = new_pipe(&connections.console->output, UV_WRITABLE_PIPE),
        [STDERR_FILENO] = new_pipe(&process->stderr_pipe, UV_WRITABLE_PIPE),
        [QEMU_QMP_FD] = {UV_INHERIT_FD, {.fd = connections.monitor}},
        [QEMU_FIRMWARE_FD] = new_pipe(&process->debug_pipe, UV_WRITABLE_PIPE),
        [QEMU_AGENT_FD] = {UV_INHERIT_FD, {.fd = connections.agent}},
    };

    for (int fd = QEMU_TPM_FD; fd < QEMU_FD_COUNT; fd++) {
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
    int r = uv_spawn(loop, &process->handle, &options);
    if (r < 0)
        return error_set(err, r, "cannot run %s: %s", args.items[0], uv_strerror(r));
    process->handle.data = process;
    return 0;
}

int qemu_process_start(struct qemu_process *process, uv_loop_t *loop, const struct machine *machine,
                       struct qemu_connections connections, struct error *err)
{
    uv_pipe_init(loop, &process->stderr_pipe, false);
    process->stderr_pipe.data = process;
    uv_pipe_init(loop, &process->debug_pipe, false);
    process->debug_pipe.data = process;
    if (spawn(process, loop, machine, connections, err) < 0)
        return error_code(err);

    uv_read_start((uv_stream_t *)&process->stderr_pipe, lend_chunk, on_stderr);
    uv_read_start((uv_stream_t *)&process->debug_pipe, lend_chunk, on_debug_port);
    console_start(connections.console);
    return 0;
}

void qemu_process_kill(struct qemu_process *process)
{
    uv_process_kill(&process->handle, SIGKILL);
}
