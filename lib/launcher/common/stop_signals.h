/* SIGTERM and SIGINT, which ask the launcher to stop.
 *
 * The launcher is PID 1, for which the kernel drops a signal that has no handler. So during set-up
 * these signals are blocked, and each long wait checks whether one is pending. */
#pragma once

#include <stdbool.h>

/* Blocks the signals. */
void stop_signals_defer(void);

/* Unblocks the signals. A pending one is delivered at once. */
void stop_signals_accept(void);

/* Whether one of the signals is pending. */
bool stop_requested(void);
