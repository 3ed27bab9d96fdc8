/* The guest's serial port. All that it prints goes to the pod's log and to whoever is attached. */
#pragma once

#include <uv.h>

#include "base/buffer.h"
#include "base/error.h"

/* The owner embeds it zeroed, fills the callback and does not move it. */
struct console {
    void (*on_closed)(void *userdata); /* QEMU has closed its end. */
    void *userdata;

    uv_pipe_t input; /* Pass these two to uv_spawn() between the two calls below. */
    uv_pipe_t output;
    uv_pipe_t listener;
    struct console_client *clients;
    struct buffer recent; /* A new client is shown this, so that it sees a prompt. */
    char chunk[4096];
};

int console_listen(struct console *console, uv_loop_t *loop, const char *path, struct error *err);
void console_start(struct console *console);
