#include "base/rate.h"

#include "base/memory.h"

int64_t token_bucket_wait_ms(struct token_bucket *bucket, int64_t now_ms)
{
    if (bucket->per_second <= 0)
        return 0;

    double earned = (double)(now_ms - bucket->updated_ms) * bucket->per_second / 1000;
    bucket->spent = MAX(bucket->spent - earned, 0);
    bucket->updated_ms = now_ms;

    double lacking = bucket->spent + 1 - bucket->burst;
    return lacking <= 0 ? 0 : (int64_t)(lacking * 1000 / bucket->per_second + 0.999);
}

int64_t token_bucket_take(struct token_bucket *bucket, int64_t now_ms)
{
    int64_t wait_ms = token_bucket_wait_ms(bucket, now_ms);

    bucket->spent++;
    return wait_ms;
}

int64_t backoff_delay(int64_t first, int64_t longest, int64_t failures)
{
    int64_t delay = first;

    for (int64_t i = 1; i < failures && delay < longest; i++)
        delay *= 2;
    return MIN(delay, longest);
}
