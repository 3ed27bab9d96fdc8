#include "launcher/common/timeout.h"

#include <signal.h>
#include <unistd.h>

#include "base/clock.h"

enum {
    MOMENT_US = 10000
};

static void mask(int how)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGINT);
    sigprocmask(how, &set, NULL);
}

void stop_signals_defer(void)
{
    mask(SIG_BLOCK);
}

void stop_signals_accept(void)
{
    mask(SIG_UNBLOCK);
}

bool stop_requested(void)
{
    sigset_t pending;

    sigpending(&pending);
    return sigismember(&pending, SIGTERM) || sigismember(&pending, SIGINT);
}

struct timeout timeout_after(int64_t ms)
{
    return (struct timeout){clock_monotonic_ms() + ms};
}

bool timeout_wait(struct timeout timeout)
{
    if (stop_requested() || clock_monotonic_ms() >= timeout.until_ms)
        return false;
    usleep(MOMENT_US);
    return true;
}
