#include "base/clock.h"

#include <string.h>
#include <time.h>

#include "base/text.h"

static const char date_format[] = "%Y-%m-%dT%H:%M:%S";

static int64_t read_us(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t clock_monotonic_ms(void)
{
    return read_us(CLOCK_BOOTTIME) / 1000;
}

double clock_stopwatch(void)
{
    return (double)read_us(CLOCK_BOOTTIME) / 1e6;
}

int64_t clock_wall_us(void)
{
    return read_us(CLOCK_REALTIME);
}

int64_t clock_wall_seconds(void)
{
    return clock_wall_us() / 1000000;
}

static struct timestamp format_time(time_t seconds, const char *fraction)
{
    struct timestamp stamp;
    struct tm fields = {0};

    gmtime_r(&seconds, &fields);
    size_t len = strftime(stamp.text, sizeof(stamp.text), date_format, &fields);
    text_format(stamp.text + len, sizeof(stamp.text) - len, "%sZ", fraction);
    return stamp;
}

struct timestamp timestamp_from_seconds(int64_t seconds)
{
    return format_time(seconds, "");
}

struct timestamp timestamp_from_us(int64_t us)
{
    char fraction[8];

    text_format(fraction, sizeof(fraction), ".%06d", (int)(us % 1000000));
    return format_time(us / 1000000, fraction);
}

bool timestamp_parse(const char *text, int64_t *ret_seconds)
{
    struct tm fields = {0};
    struct tm zone = {0};
    const char *rest = text ? strptime(text, date_format, &fields) : NULL;

    if (!rest)
        return false;
    if (*rest == '.')
        rest += 1 + strspn(rest + 1, "0123456789");

    rest = strptime(rest, "%z", &zone);
    if (!rest || *rest != '\0')
        return false;

    *ret_seconds = timegm(&fields) - zone.tm_gmtoff;
    return true;
}

static const struct duration_unit {
    const char *suffix;
    double ms;
} duration_units[] = {{"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}};

static const struct duration_unit *find_unit(const char *text)
{
    for (size_t i = 0; i < ARRAY_LEN(duration_units); i++) {
        if (text_starts_with(text, duration_units[i].suffix))
            return &duration_units[i];
    }
    return NULL;
}

bool duration_parse(const char *text, int64_t *ret_ms)
{
    const double longest_ms = 1e13;
    double total = 0;

    do {
        char *end = NULL;
        double amount = strtod(text, &end);
        const struct duration_unit *unit = find_unit(end);

        if (!unit || end == text || end != text + strspn(text, "0123456789."))
            return false;
        total += amount * unit->ms;
        text = end + strlen(unit->suffix);
    } while (*text);

    if (total > longest_ms)
        return false;
    *ret_ms = (int64_t)(total + 0.5);
    return true;
}
