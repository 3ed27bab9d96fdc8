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
