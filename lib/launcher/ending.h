/* What the end of QEMU means. Pure. */
#pragma once

#include "plan/outcome.h"

struct qemu_ending {
    bool booted;
    bool asked_to_stop;
    bool grace_ran_out;
    bool power_was_cut;      /* On request. */
    char shutdown_cause[32]; /* From QMP's SHUTDOWN event; empty without one. */
    int exit_status;
    int signal;
    char last_words[1024]; /* The end of QEMU's standard error. */
};

/* The result borrows from `arena`. */
struct outcome ending_outcome(const struct qemu_ending *ending, struct arena *arena);
