#include "launcher/common/timeout.h"

#include <unistd.h>

#include "base/clock.h"
#include "launcher/common/stop_signals.h"

enum {
    RETRY_INTERVAL_US = 10000
};

struct timeout timeout_after(int64_t ms)
{
    return (struct timeout){clock_monotonic_ms() + ms};
}

bool timeout_wait(struct timeout timeout)
{
    if (stop_requested() || clock_monotonic_ms() >= timeout.until_ms)
        return false;
    usleep(RETRY_INTERVAL_US);
    return true;
}
