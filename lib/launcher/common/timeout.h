/* A deadline for a retry loop during set-up. A request to stop also ends the loop. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct timeout {
    int64_t until_ms;
};

struct timeout timeout_after(int64_t ms);

/* Sleeps until the next try. Returns false at once if the time is up or a stop was requested. */
bool timeout_wait(struct timeout timeout);
