/* Waiting during set-up, which a request to stop cuts short. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Holds back SIGTERM and SIGINT, which PID 1 would otherwise never see, or lets them in again. */
void stop_signals_defer(void);
void stop_signals_accept(void);

/* Whether one of them has been held back. */
bool stop_requested(void);

struct timeout {
    int64_t until_ms;
};

struct timeout timeout_after(int64_t ms);

/* Sleeps for a moment. False, at once, if the time is up or a stop has been requested. */
bool timeout_wait(struct timeout timeout);
