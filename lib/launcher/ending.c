#include "launcher/ending.h"

#include <string.h>

#include "base/text.h"

static const char *describe_failure(const struct qemu_ending *ending, struct arena *arena)
{
    char *words = text_trim(arena_strdup(arena, ending->last_words));
    const char *separator = words[0] ? ": " : ".";

    text_mend_utf8(words);
    if (ending->signal)
        return arena_printf(arena, "QEMU was killed by signal %d%s%s", ending->signal, separator,
                            words);
    return arena_printf(arena, "QEMU exited with status %d%s%s", ending->exit_status, separator,
                        words);
}

struct outcome ending_outcome(const struct qemu_ending *ending, struct arena *arena)
{
    bool powered_off = text_equal(ending->shutdown_cause, "guest-shutdown");

    if (ending->power_was_cut && !powered_off)
        return (struct outcome){OUTCOME_POWERED_OFF, "The guest's power was cut, as asked.",
                                ending->booted};
    if (ending->asked_to_stop && !ending->booted)
        return (struct outcome){OUTCOME_TERMINATED, "The pod ended before the guest started.",
                                false};
    if (ending->asked_to_stop && powered_off)
        return (struct outcome){OUTCOME_TERMINATED, "The guest shut down when asked.", true};
    if (ending->grace_ran_out)
        return (struct outcome){OUTCOME_SHUTDOWN_TIMEOUT,
                                "The guest did not shut down within its grace period, so its power "
                                "was cut.",
                                true};
    if (powered_off)
        return (struct outcome){OUTCOME_GUEST_SHUTDOWN, "The guest powered itself off.", true};
    if (text_equal(ending->shutdown_cause, "guest-panic"))
        return (struct outcome){"GuestPanicked", "The guest's kernel panicked.", true};

    bool blames_device = !ending->booted && strstr(ending->last_words, "-device vfio-pci");
    return (struct outcome){blames_device ? OUTCOME_DEVICE_FAILED : "QEMUFailed",
                            describe_failure(ending, arena), ending->booted};
}
