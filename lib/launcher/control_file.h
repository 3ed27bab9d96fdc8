/* Follows the control annotation, which the kubelet keeps in a file of the pod. */
#pragma once

#include <uv.h>

#include "plan/control.h"

/* The owner embeds this struct, fills the first three members and does not move it. */
struct control_file {
    const char *folder; /* Borrowed. */
    /* The callback may run when nothing has changed. It does not run while the file is missing. */
    void (*on_read)(struct control control, void *userdata);
    void *userdata;

    uv_fs_event_t watch;
    struct timer *poll;
};

/* Reads the file before it returns, and then after each change until the process exits. */
void control_file_follow(struct control_file *file, uv_loop_t *loop);
