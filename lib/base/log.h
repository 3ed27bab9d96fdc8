/* Structured logs: one JSON object a line, on standard error. */
#pragma once

#include <stdbool.h>

enum log_level {
    LOG_LEVEL_DEBUG,
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARN,
    LOG_LEVEL_ERROR,
};

struct log_field {
    const char *key;
    const char *value; /* NULL leaves the field out. */
};

/* Accepts debug, info, warn or error, or a verbosity number as Go's zap logger does. Returns false
 * for anything else. */
bool log_set_level(const char *name);

/* Borrows its arguments. `fields` ends with a zeroed one. */
void log_write(enum log_level level, const char *message, const struct log_field *fields);

/* LOG(INFO, "started", {"vm", key}) */
#define LOG(level, message, ...) \
    log_write(LOG_LEVEL_##level, message, (const struct log_field[]){__VA_ARGS__ __VA_OPT__(, ){0}})
