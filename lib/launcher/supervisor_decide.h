/* The supervisor's next command. Pure. docs/launcher.md has a diagram of the phases. */
#pragma once

#include "launcher/supervisor_state.h"

struct supervisor_decision {
    enum supervisor_command command;
    int64_t wake_at; /* With COMMAND_WAIT: when to decide again if nothing happens, or 0. */
};

/* The caller carries out the command, notes it in the state, and asks again until it is to wait. */
struct supervisor_decision supervisor_decide(const struct supervisor_state *state, int64_t now);
