/* QEMU's process, and the pipes of its standard error and of the firmware's debug port. */
#pragma once

#include <uv.h>

#include "base/error.h"
#include "launcher/common/machine.h"
#include "launcher/console.h"

/* The owner embeds this struct zeroed, fills the members up to `userdata` and does not move it. */
struct qemu_process {
    void (*on_exit)(int status, int signal_number, void *userdata);
    void (*on_stderr)(const char *data, size_t len, void *userdata); /* It is also in the log. */
    void (*on_stderr_closed)(void *userdata);
    void (*on_debug_port)(const char *data, size_t len, void *userdata);
    void *userdata;

    uv_process_t handle;
    uv_pipe_t stderr_pipe;
    uv_pipe_t debug_pipe;
    char chunk[512];
};

/* What QEMU inherits besides the machine's files. The caller keeps all of it. */
struct qemu_connections {
    struct console *console;
    int monitor; /* QEMU's end of QMP. */
    int agent;   /* Its end of the guest agent's port. */
};

int qemu_process_start(struct qemu_process *process, uv_loop_t *loop, const struct machine *machine,
                       struct qemu_connections connections, struct error *err);

void qemu_process_kill(struct qemu_process *process);
