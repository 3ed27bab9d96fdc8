#include "base/random.h"

#include <stdlib.h>
#include <sys/random.h>

uint64_t random_u64(void)
{
    uint64_t value = 0;

    if (getrandom(&value, sizeof(value), 0) != sizeof(value))
        abort();
    return value;
}

int64_t random_between(int64_t low, int64_t high)
{
    return low + (int64_t)(random_u64() % (uint64_t)(high - low + 1));
}
