#include "launcher/common/stop_signals.h"

#include <signal.h>
#include <stddef.h>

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
