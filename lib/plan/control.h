/* What the controller asks of a running guest. It is a state, not a message, so that seeing it
 * twice or late does no harm. Like the plan, it only gains fields. */
#pragma once

#include "base/fields.h"

struct control {
    bool paused;
    bool powered_off;
    int64_t resets; /* The guest is reset whenever this rises. */
};

extern const struct field control_fields[];

/* Anything unreadable, NULL included, asks for nothing. */
struct control control_decode(const char *text);

bool control_equal(struct control a, struct control b);
