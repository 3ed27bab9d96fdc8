/* Runs QEMU to its end. SIGTERM presses the power button; the power is cut only after the plan's
 * grace period. */
#pragma once

#include <uv.h>

#include "guest/machine.h"
#include "guest/verdict.h"

/* Holds back SIGTERM and SIGINT until supervisor_run() can act on them. Call it first: PID 1 would
 * otherwise never see one that came during set-up. */
void supervisor_defer_signals(void);

/* Runs `loop`, which is of no use afterwards. `on_booted` runs when the guest starts. */
int supervisor_run(uv_loop_t *loop, const struct machine *machine,
                   void (*on_booted)(void *userdata), void *userdata, struct qemu_ending *ret,
                   struct error *err);
