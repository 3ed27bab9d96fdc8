#include "base/log.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"

static const char *const level_names[] = {"debug", "info", "warn", "error"};
static enum log_level threshold = LOG_LEVEL_INFO;

bool log_set_level(const char *name)
{
    int64_t verbosity = 0;

    if (text_to_int(name, 0, INT32_MAX, &verbosity)) {
        threshold = verbosity > 0 ? LOG_LEVEL_DEBUG : LOG_LEVEL_INFO;
        return true;
    }
    for (size_t i = 0; i < ARRAY_LEN(level_names); i++) {
        if (text_equal(name, level_names[i])) {
            threshold = (enum log_level)i;
            return true;
        }
    }
    return false;
}

void log_write(enum log_level level, const char *message, const struct log_field *fields)
{
    if (level < threshold)
        return;

    CLEANUP(json) json_object *record = json_object_new_object();
    jset(record, "ts", jstr(timestamp_from_us(clock_wall_us()).text));
    jset(record, "level", jstr(level_names[level]));
    jset(record, "msg", jstr(message));
    for (; fields->key; fields++)
        jset(record, fields->key, jstr(fields->value));

    CLEANUP(heap) char *line = xasprintf("%s\n", json_text(record));
    text_mend_utf8(line);
    fputs(line, stderr);
}
