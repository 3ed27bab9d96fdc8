/* Rate limits and back-off. The caller passes the time in, so nothing here reads a clock. */
#pragma once

#include <stdint.h>

/* Set the first two fields; the bucket starts full. */
struct token_bucket {
    double per_second; /* 0 for no limit. */
    double burst;
    double spent;
    int64_t updated_ms;
};

/* How long until a token is there: 0 if one is there now. */
int64_t token_bucket_wait_ms(struct token_bucket *bucket, int64_t now_ms);

/* Takes a token, even if none is there yet, and returns how long to wait before using it. */
int64_t token_bucket_take(struct token_bucket *bucket, int64_t now_ms);

/* The delay after `failures` failures in a row. It starts at `first` and doubles up to
 * `longest`. */
int64_t backoff_delay(int64_t first, int64_t longest, int64_t failures);
