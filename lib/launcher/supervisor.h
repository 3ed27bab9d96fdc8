/* Runs QEMU to its end. SIGTERM presses the power button; the power is cut only after the plan's
 * grace period. It also follows the control file. */
#pragma once

#include <uv.h>

#include "launcher/common/machine.h"
#include "launcher/ending.h"

/* All borrowed. */
struct supervision {
    const struct machine *machine;
    const char *control_folder;
    void (*on_booted)(void *userdata);
    void *userdata;
};

/* Runs `loop`, which is of no use afterwards. Call it with the stop signals deferred. */
int supervisor_run(uv_loop_t *loop, const struct supervision *supervision, struct qemu_ending *ret,
                   struct error *err);
