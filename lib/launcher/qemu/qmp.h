/* QEMU's control protocol, on a socket that the loop serves. */
#pragma once

#include <uv.h>

#include "base/buffer.h"
#include "base/json.h"

/* The owner embeds it, fills the callbacks and does not move it. */
struct qmp {
    /* `data` is borrowed for the call, and may be NULL. */
    void (*on_event)(const char *name, json_object *data, void *userdata);
    /* What a command has returned; borrowed for the call. */
    void (*on_result)(const char *command, json_object *result, void *userdata);
    /* QEMU has closed its end, and every event has been delivered. */
    void (*on_closed)(void *userdata);
    void *userdata;

    uv_pipe_t pipe; /* Pass it to uv_spawn() between the two calls below. */
    struct buffer input;
    char chunk[4096];
};

void qmp_init(struct qmp *qmp, uv_loop_t *loop);

/* Negotiates. Commands may follow at once. */
void qmp_start(struct qmp *qmp);

/* Sends a command that has no arguments. A refusal is logged. */
void qmp_execute(struct qmp *qmp, const char *command);
