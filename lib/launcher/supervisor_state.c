#include "launcher/supervisor_state.h"

#include <string.h>

#include "base/text.h"

void supervisor_note_termination(struct supervisor_state *state)
{
    /* Once the power has been cut, the end of the pod is not what ended the run. */
    if (!state->issued.power_cut)
        state->wanted.termination = true;
}

static enum shutdown_cause parse_shutdown_cause(const char *reason)
{
    if (text_equal(reason, "guest-shutdown"))
        return SHUTDOWN_BY_GUEST;
    return text_equal(reason, "guest-panic") ? SHUTDOWN_BY_PANIC : SHUTDOWN_BY_HOST;
}

void supervisor_note_event(struct supervisor_state *state, const char *name, json_object *data,
                           int64_t now)
{
    struct supervisor_observed *observed = &state->observed;

    if (text_equal(name, "RESUME"))
        observed->booted = true;

    /* By default a full disk is the only I/O error for which QEMU pauses the guest. */
    if (text_equal(name, "BLOCK_IO_ERROR") && text_equal(jget_str(data, "action"), "stop") &&
        !observed->disk_full_at)
        observed->disk_full_at = now;

    if (text_equal(name, "SHUTDOWN") && observed->shutdown_cause == SHUTDOWN_NONE)
        observed->shutdown_cause = parse_shutdown_cause(jget_str(data, "reason"));
}

void supervisor_note_stderr(struct supervisor_state *state, const char *text, size_t len)
{
    char *tail = state->observed.stderr_tail;
    CLEANUP(heap) char *all = xasprintf("%s%.*s", tail, (int)len, text);
    size_t kept = MIN(strlen(all), sizeof(state->observed.stderr_tail) - 1);

    memcpy(tail, all + strlen(all) - kept, kept + 1);
}

void supervisor_note_command(struct supervisor_state *state, enum supervisor_command command,
                             int64_t now)
{
    struct supervisor_issued *issued = &state->issued;

    switch (command) {
    case COMMAND_WAIT:
        break;
    case COMMAND_PIN_VCPUS:
        issued->pin_vcpus = true;
        break;
    case COMMAND_START:
        issued->start = true;
        break;
    case COMMAND_RESET:
        issued->applied.resets = state->wanted.control.resets;
        break;
    case COMMAND_PAUSE:
        issued->applied.paused = true;
        break;
    case COMMAND_RESUME:
    case COMMAND_RETRY_WRITE:
        issued->applied.paused = false;
        state->observed.disk_full_at = 0;
        break;
    case COMMAND_PUBLISH_CONTROL:
        issued->applied = state->wanted.control;
        issued->published = state->wanted.control;
        break;
    case COMMAND_BEGIN_SHUTDOWN:
        issued->shutdown_at = now;
        state->observed.disk_full_at = 0;
        break;
    case COMMAND_PRESS_POWER_BUTTON:
        issued->power_button_at = now;
        break;
    case COMMAND_END_GRACE_PERIOD:
        issued->grace_period_end = true;
        issued->quit_at = now;
        break;
    case COMMAND_CUT_POWER:
        issued->power_cut = true;
        issued->quit_at = now;
        break;
    case COMMAND_KILL:
        issued->kill = true;
        break;
    }
}
