/* Random numbers from the kernel. */
#pragma once

#include <stdint.h>

uint64_t random_u64(void);

/* From `low` to `high`, both included. */
int64_t random_between(int64_t low, int64_t high);
