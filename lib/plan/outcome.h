/* How a run ended: the launcher's termination message. Fields are added, never changed. */
#pragma once

#include "base/fields.h"

struct outcome {
    const char *reason; /* A name from the table of reasons, perhaps from a later release's. */
    const char *message;
    bool booted; /* Whether the guest was ever started. */
};

/* The caller owns the result. */
json_object *outcome_encode(const struct outcome *outcome);

/* False if `text` is NULL or not an outcome. Otherwise `*ret` borrows from `arena`. */
bool outcome_decode(const char *text, struct outcome *ret, struct arena *arena);
