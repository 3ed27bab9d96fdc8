#include "base/duration.h"

#include <string.h>

#include "base/text.h"

#define DIGITS "0123456789."
#define LONGEST_MS 1e13

static const struct duration_unit {
    const char *suffix;
    double ms;
} duration_units[] = {{"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}};

/* A unit reaches to the next number, so that "5min" is not read as "5m". */
static const struct duration_unit *find_unit(const char *text)
{
    size_t len = strcspn(text, DIGITS);

    for (size_t i = 0; i < ARRAY_LEN(duration_units); i++) {
        const char *suffix = duration_units[i].suffix;

        if (strlen(suffix) == len && text_starts_with(text, suffix))
            return &duration_units[i];
    }
    return NULL;
}

static const char *explain_unit(const char *text)
{
    if (!*text)
        return "has a number without a unit; add h, m or s, as in 90m or 1h30m";
    if (*text == 'd')
        return "counts days, for which there is no unit; write two days as 48h";
    return "has an unknown unit; use h, m or s with no spaces, as in 90m or 1h30m";
}

int duration_parse(const char *text, int64_t *ret_ms, struct error *err)
{
    double total = 0;

    if (*text == '-')
        return error_set(err, -ERANGE, "must not be negative");
    do {
        char *end = NULL;
        double amount = strtod(text, &end);

        if (end == text || end != text + strspn(text, DIGITS))
            return error_set(err, -EINVAL, "is not a duration such as 15s, 90m or 1h30m");

        const struct duration_unit *unit = find_unit(end);
        if (!unit)
            return error_set(err, -EINVAL, "%s", explain_unit(end));
        total += amount * unit->ms;
        text = end + strlen(unit->suffix);
    } while (*text);

    if (total > LONGEST_MS)
        return error_set(err, -ERANGE, "is too long");
    *ret_ms = (int64_t)(total + 0.5);
    return 0;
}
