#include "cli/usage/span.h"

#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/duration.h"
#include "base/text.h"

enum {
    DAY_SECONDS = 24 * 60 * 60,
    MAX_DAYS = 36500,
};

/* The start of the month that is `later` months after the one that `at` lies in. */
static int64_t month_start(int64_t at, int later)
{
    time_t seconds = at;
    struct tm utc;

    gmtime_r(&seconds, &utc);
    return timegm(&(struct tm){.tm_year = utc.tm_year, .tm_mon = utc.tm_mon + later, .tm_mday = 1});
}

/* Reads `text` as the start of a timestamp that goes on with `rest`. Writing it back refuses a day
 * that does not exist. */
static bool parse_start(const char *text, const char *rest, int64_t *ret)
{
    CLEANUP(heap) char *whole = xasprintf("%s%s", text, rest);

    return timestamp_parse(whole, ret) && text_equal(timestamp_from_seconds(*ret).text, whole);
}

static bool parse_age(const char *text, int64_t *ret_seconds)
{
    CLEANUP(heap) char *number = xstrdup(text);
    char *unit = strchr(number, 'd');
    int64_t amount = 0;

    if (!unit) {
        struct error ignored;
        bool is_valid = duration_parse(text, &amount, &ignored) == 0;

        *ret_seconds = amount / SECOND_MS;
        return is_valid;
    }
    *unit = '\0';

    bool is_valid = !unit[1] && text_to_int(number, 0, MAX_DAYS, &amount);
    *ret_seconds = amount * DAY_SECONDS;
    return is_valid;
}

static int parse_moment(const char *flag, const char *text, int64_t now, int64_t *ret,
                        struct error *err)
{
    int64_t age = 0;

    if (parse_start(text, "T00:00:00Z", ret) || timestamp_parse(text, ret))
        return 0;
    if (!parse_age(text, &age))
        return error_set(err, -EINVAL,
                         "--%s: \"%s\" is not a date such as 2026-11-05, a time such as "
                         "2026-11-05T08:00:00Z, or an age such as 30d or 12h",
                         flag, text);
    *ret = now - age;
    return 0;
}

static int read_month(struct span_flags flags, struct span *span, struct error *err)
{
    if (flags.since || flags.until)
        return error_set(err, -EINVAL, "--month does not go with --since or --until");
    if (!parse_start(flags.month, "-01T00:00:00Z", &span->since))
        return error_set(err, -EINVAL, "--month: \"%s\" is not a month such as 2026-11",
                         flags.month);
    span->until = month_start(span->since, 1);
    return 0;
}

static int read_ends(struct span_flags flags, int64_t now, struct span *span, struct error *err)
{
    if (flags.until && !flags.since)
        return error_set(err, -EINVAL, "--until needs --since");
    if (flags.until && parse_moment("until", flags.until, now, &span->until, err) < 0)
        return error_code(err);
    if (flags.since && parse_moment("since", flags.since, now, &span->since, err) < 0)
        return error_code(err);
    if (flags.until && span->until <= span->since)
        return error_set(err, -EINVAL, "--until must be later than --since");
    return 0;
}

int span_from_flags(struct span_flags flags, int64_t now, struct span *ret, struct error *err)
{
    struct span span = {month_start(now, 0), now};

    if ((flags.month ? read_month(flags, &span, err) : read_ends(flags, now, &span, err)) < 0)
        return error_code(err);
    if (span.since > now)
        return error_set(err, -EINVAL, "--%s lies in the future", flags.month ? "month" : "since");

    *ret = (struct span){span.since, MIN(span.until, now)};
    return 0;
}
