/* What a power command has to do to a VM, and when it has happened. Pure. */
#pragma once

#include "base/json.h"

enum power_verb {
    VERB_START,
    VERB_STOP,
    VERB_RESTART,
    VERB_PAUSE,
    VERB_RESUME,
    VERB_RESET
};

/* Strings are constants, and NULL where there is nothing to do or say. */
struct power_plan {
    const char *refusal;
    const char *run_policy; /* Set first. */
    const char *action;
    const char *done_already;
};

struct power_plan power_plan_for(enum power_verb verb, bool force, json_object *vm);

enum power_progress {
    POWER_UNDER_WAY,
    POWER_DONE,
    POWER_FAILED,
};

/* `before` is the VM as the plan saw it. */
enum power_progress power_progress_of(enum power_verb verb, json_object *before, json_object *now);
