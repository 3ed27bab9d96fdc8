#include "base/buffer.h"
#include "base/clock.h"
#include "launcher/supervisor_decide.h"
#include "support.h"

static const char *const command_names[] = {
    [COMMAND_WAIT] = "wait",
    [COMMAND_PIN_VCPUS] = "pin",
    [COMMAND_START] = "start",
    [COMMAND_RESET] = "reset",
    [COMMAND_PAUSE] = "pause",
    [COMMAND_RESUME] = "resume",
    [COMMAND_PUBLISH_CONTROL] = "publish",
    [COMMAND_RETRY_WRITE] = "retry",
    [COMMAND_BEGIN_SHUTDOWN] = "shutdown",
    [COMMAND_PRESS_POWER_BUTTON] = "button",
    [COMMAND_END_GRACE_PERIOD] = "timeout",
    [COMMAND_CUT_POWER] = "cut",
    [COMMAND_KILL] = "kill",
};

#define NOW (100 * SECOND_MS)
#define AGO(seconds) (NOW - (seconds)*SECOND_MS)
#define BOOTED .observed.booted = true
#define PAUSED .issued.applied.paused = true, .issued.published.paused = true
#define TERMINATING(seconds) .wanted.termination = true, .wanted.grace_ms = (seconds)*SECOND_MS

/* `commands` is all that follows from the state if QEMU reports nothing more, each command with
 * the second at which it is due. */
static const struct {
    const char *name;
    struct supervisor_state state;
    const char *commands;
} decisions[] = {
    {"a new QEMU is started once", {}, "0:start"},
    {"vCPUs are pinned before the start", {.wanted.pinned_vcpus = true}, "0:pin"},
    {"pinned vCPUs start",
     {.wanted.pinned_vcpus = true, .observed.pinning = PINNING_DONE},
     "0:start"},
    {"a failure to pin ends the run",
     {.wanted.pinned_vcpus = true, .observed.pinning = PINNING_FAILED},
     "0:kill"},
    {"the control waits for the boot", {.wanted.control = {true, true, 1}}, "0:start"},
    {"a guest that has not started gets no grace period", {TERMINATING(30)}, "0:kill"},

    {"a running guest needs nothing", {BOOTED}, ""},
    {"pause", {BOOTED, .wanted.control.paused = true}, "0:pause 0:publish"},
    {"a paused guest is not paused again", {BOOTED, PAUSED, .wanted.control.paused = true}, ""},
    {"unpause", {BOOTED, PAUSED}, "0:resume 0:publish"},
    {"missed resets count as one", {BOOTED, .wanted.control.resets = 3}, "0:reset 0:publish"},
    {"a count that falls resets nothing",
     {BOOTED, .issued.applied.resets = 2, .issued.published.resets = 2},
     "0:publish"},
    {"a reset comes before a pause",
     {BOOTED, .wanted.control = {.paused = true, .resets = 1}},
     "0:reset 0:pause 0:publish"},
    {"a power cut overrides the other controls",
     {BOOTED, .wanted.control = {true, true, 1}},
     "0:cut 5:kill"},

    {"a full disk is tried again", {BOOTED, .observed.disk_full_at = AGO(1)}, "4:retry"},
    {"a full disk does not end a pause",
     {BOOTED, PAUSED, .wanted.control.paused = true, .observed.disk_full_at = AGO(9)},
     ""},
    {"unpausing also tries a full disk again",
     {BOOTED, PAUSED, .observed.disk_full_at = AGO(1)},
     "0:resume 0:publish"},

    {"the button is pressed until the grace period ends",
     {BOOTED, TERMINATING(5)},
     "0:shutdown 0:button 2:button 4:button 5:timeout 10:kill"},
    {"a grace period of 0", {BOOTED, TERMINATING(0)}, "0:shutdown 0:button 0:timeout 5:kill"},
    {"a shutdown ignores pause and reset",
     {BOOTED, TERMINATING(1), .wanted.control = {.paused = true, .resets = 1}},
     "0:shutdown 0:button 1:timeout 6:kill"},
    {"a shutdown tries a full disk again, even under a pause",
     {BOOTED, PAUSED, TERMINATING(9), .wanted.control.paused = true,
      .observed.disk_full_at = AGO(4), .issued.shutdown_at = AGO(6), .issued.power_button_at = NOW},
     "1:retry 2:button 3:timeout 8:kill"},
    {"a power cut ends a shutdown",
     {BOOTED, TERMINATING(30), .wanted.control.powered_off = true, .issued.shutdown_at = AGO(1)},
     "0:cut 5:kill"},
    {"a power cut cannot be taken back",
     {BOOTED, .issued.power_cut = true, .issued.quit_at = AGO(2)},
     "3:kill"},
    {"a QEMU that has exited gets no command",
     {BOOTED, TERMINATING(5), .observed.exited = true},
     ""},
};

TABLE_TEST(the_supervisor_decides_its_next_commands, decisions)
{
    struct supervisor_state state = decisions[_i].state;
    CLEANUP(buffer) struct buffer commands = {0};
    int64_t now = NOW;

    /* The limit turns an endless series of commands into a failure. */
    for (int step = 0; step < 30 && now != 0; step++) {
        struct supervisor_decision decision = supervisor_decide(&state, now);

        if (decision.command == COMMAND_WAIT) {
            now = decision.wake_at;
            continue;
        }
        supervisor_note_command(&state, decision.command, now);
        buffer_separate(&commands, " ");
        buffer_printf(&commands, "%g:%s", (double)(now - NOW) / SECOND_MS,
                      command_names[decision.command]);
    }
    ck_assert_msg(now == 0 && text_equal(buffer_text(&commands), decisions[_i].commands),
                  "%s: got \"%s\", want \"%s\"", decisions[_i].name, buffer_text(&commands),
                  decisions[_i].commands);
}

TEST(the_supervisor_notes_qemus_events)
{
    struct supervisor_state state = {0};

    supervisor_note_event(&state, "STOP", NULL, 1);
    supervisor_note_event(&state, "BLOCK_IO_ERROR", yaml("action: report"), 2);
    ck_assert(!state.observed.booted && !state.observed.disk_full_at);

    supervisor_note_event(&state, "RESUME", NULL, 3);
    supervisor_note_event(&state, "BLOCK_IO_ERROR", yaml("action: stop"), 4);
    supervisor_note_event(&state, "BLOCK_IO_ERROR", yaml("action: stop"), 5);
    supervisor_note_event(&state, "SHUTDOWN", yaml("reason: guest-shutdown"), 6);
    supervisor_note_event(&state, "SHUTDOWN", yaml("reason: host-qmp-quit"), 7);
    ck_assert(state.observed.booted);
    ck_assert_int_eq(state.observed.disk_full_at, 4);
    ck_assert_int_eq(state.observed.shutdown_cause, SHUTDOWN_BY_GUEST);
}

TEST(sigterm_after_a_power_cut_is_not_what_ended_the_run)
{
    struct supervisor_state running = {BOOTED};
    struct supervisor_state cut = {BOOTED, .issued.power_cut = true};

    supervisor_note_termination(&running);
    supervisor_note_termination(&cut);
    ck_assert(running.wanted.termination);
    ck_assert(!cut.wanted.termination);
}

TEST(the_supervisor_keeps_the_end_of_qemus_stderr)
{
    struct supervisor_state state = {0};
    const char *noise = arena_printf(&test_arena, "%2000s", "warning;");
    size_t kept = sizeof(state.observed.stderr_tail) - 1;

    supervisor_note_stderr(&state, noise, strlen(noise));
    supervisor_note_stderr(&state, "failed, and more", strlen("failed"));
    ck_assert_str_eq(state.observed.stderr_tail,
                     arena_printf(&test_arena, "%*s", (int)kept, "warning;failed"));
}
