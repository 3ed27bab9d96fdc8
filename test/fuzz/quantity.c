/* A quantity means the same when it is written out and read again. And times. */
#include "base/quantity.h"

#include "base/clock.h"
#include "base/duration.h"
#include "fuzz.h"

void fuzz_one(const char *text, size_t len)
{
    struct quantity first;
    struct quantity second;
    struct error err;
    int64_t value = 0;

    (void)len;
    timestamp_parse(text, &value);
    duration_parse(text, &value, &err);
    if (quantity_parse(text, &first, &err) < 0)
        return;
    quantity_value(first, &value, &err);
    quantity_milli_value(first, &value, &err);
    REQUIRE(quantity_parse(quantity_format(first).text, &second, &err) == 0);
    REQUIRE(first.nanos == second.nanos);
}
