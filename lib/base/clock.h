/* Clocks, and the ways Kubernetes spells times. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)

/* A clock for deadlines. It never jumps, and it keeps counting while the machine is suspended. */
int64_t clock_monotonic_ms(void);

/* The monotonic clock in fractional seconds, for measuring how long something takes. */
double clock_stopwatch(void);

/* The time since the Unix epoch. */
int64_t clock_wall_us(void);
int64_t clock_wall_seconds(void);

struct timestamp {
    char text[32];
};

struct timestamp timestamp_from_seconds(int64_t seconds); /* 2026-01-02T03:04:05Z */
struct timestamp timestamp_from_us(int64_t us);           /* 2026-01-02T03:04:05.000000Z */

/* Reads RFC 3339, dropping any fraction of a second. */
bool timestamp_parse(const char *text, int64_t *ret_seconds);
