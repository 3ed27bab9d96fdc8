/* All that the supervisor knows of a run, and how each input and command changes that. Pure.
 * Times are in milliseconds on the monotonic clock, and 0 stands for "not yet". */
#pragma once

#include "base/json.h"
#include "plan/control.h"

enum supervisor_command {
    COMMAND_WAIT,
    COMMAND_PIN_VCPUS,
    COMMAND_START,
    COMMAND_RESET,
    COMMAND_PAUSE,
    COMMAND_RESUME,
    COMMAND_PUBLISH_CONTROL, /* Tell `--attach state` which control has been applied. */
    COMMAND_RETRY_WRITE,
    COMMAND_BEGIN_SHUTDOWN,
    COMMAND_PRESS_POWER_BUTTON,
    COMMAND_END_GRACE_PERIOD,
    COMMAND_CUT_POWER,
    COMMAND_KILL,
};

/* What the plan, the controller and the kubelet ask for. */
struct supervisor_wanted {
    bool pinned_vcpus;
    int64_t grace_ms;
    struct control control;
    bool termination; /* The pod has been told to end. */
};

enum vcpu_pinning {
    PINNING_NOT_DONE,
    PINNING_DONE,
    PINNING_FAILED,
};

/* The reason in QMP's first SHUTDOWN event. */
enum shutdown_cause {
    SHUTDOWN_NONE,
    SHUTDOWN_BY_GUEST,
    SHUTDOWN_BY_PANIC,
    SHUTDOWN_BY_HOST,
};

/* What QEMU has reported. */
struct supervisor_observed {
    enum vcpu_pinning pinning;
    bool booted;
    int64_t disk_full_at; /* QEMU paused the guest then, and has not been told to go on since. */
    enum shutdown_cause shutdown_cause;
    bool exited;
    int exit_status;
    int signal;
    char stderr_tail[1024];
};

/* What the supervisor has commanded. */
struct supervisor_issued {
    bool pin_vcpus;
    bool start;
    struct control applied;
    struct control published;
    int64_t shutdown_at;
    int64_t power_button_at; /* The latest press. */
    int64_t quit_at;
    bool grace_period_end;
    bool power_cut;
    bool kill;
};

/* A zeroed state is that of a QEMU that has just been spawned. */
struct supervisor_state {
    struct supervisor_wanted wanted;
    struct supervisor_observed observed;
    struct supervisor_issued issued;
};

/* Records SIGTERM. */
void supervisor_note_termination(struct supervisor_state *state);

/* Records a QMP event. Borrows `data`, which may be NULL. */
void supervisor_note_event(struct supervisor_state *state, const char *name, json_object *data,
                           int64_t now);

/* Records what QEMU has printed on its standard error. Only the end is kept. */
void supervisor_note_stderr(struct supervisor_state *state, const char *text, size_t len);

/* Records that `command` is being carried out, so that it is not decided again. */
void supervisor_note_command(struct supervisor_state *state, enum supervisor_command command,
                             int64_t now);
