/* Replaces a serving certificate with no gap in trust. Pure but for making keys.
 *
 * When a third of its life is left, a successor is issued and its authority joins the bundle.
 * Only once the bundle has been out for a tenth of a life does the successor take over. */
#pragma once

#include <stdbool.h>

#include "http/certificate.h"

/* What the Secret holds. Each string may be NULL. */
struct rotation_state {
    struct issued_certificate current;
    struct issued_certificate next;
    const char *bundle; /* The authorities to trust. */
};

struct rotation_input {
    struct rotation_state state;
    const char *const *names; /* Ends with NULL. */
    int64_t lifetime;
    int64_t now;
    bool bundle_published;
};

struct rotation_step {
    bool changed;
    struct rotation_state state;
    int64_t look_again_at;
};

/* The result borrows from `input` and `arena`. */
struct rotation_step rotation_decide(const struct rotation_input *input, struct arena *arena);
