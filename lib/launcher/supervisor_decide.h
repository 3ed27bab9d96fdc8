/* The supervisor's next command. Pure. docs/launcher.md has a diagram of the phases. */
#pragma once

#include "launcher/supervisor_state.h"

struct supervisor_decision {
    enum supervisor_command command;
    int64_t wake_at; /* With COMMAND_WAIT: when to decide again if nothing happens, or 0. */
};

/* The caller notes the command in the state, carries it out, and asks again until it gets
 * COMMAND_WAIT. */
struct supervisor_decision supervisor_decide(const struct supervisor_state *state, int64_t now);
