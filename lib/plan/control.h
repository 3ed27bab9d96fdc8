/* What the controller asks of a running guest, through the pod's annotation davit.dev/control.
 *
 * The annotation holds a desired state rather than a command, so it does no harm if the launcher
 * reads it twice or late. Like the plan, the format only gains fields. */
#pragma once

#include "base/fields.h"

struct control {
    bool paused;
    bool powered_off;
    int64_t resets; /* The guest is reset whenever this rises. */
};

extern const struct field control_fields[];

/* Returns a zeroed struct, which asks for nothing, if `text` is NULL or unreadable. */
struct control control_decode(const char *text);

bool control_equal(struct control a, struct control b);
