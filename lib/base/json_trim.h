/* Cuts JSON text down to the members that are wanted, so that no tree is built for the rest. */
#pragma once

#include "base/buffer.h"
#include "base/json_scan.h"

/* A list of these, ended by a zeroed one, says what to keep of an object, or of each object in an
 * array. The first that matches a member decides; a member that none matches is left out. */
struct json_shape {
    const char *key;                /* "*" matches any. */
    const struct json_shape *inner; /* NULL keeps the whole value. */
    bool is_dropped;
};

/* For use at file scope. */
#define JSON_SHAPE(...) ((const struct json_shape[]){__VA_ARGS__, {0}})
#define KEEP(name)    \
    {                 \
        .key = (name) \
    }
#define KEEP_OF(name, shape)            \
    {                                   \
        .key = (name), .inner = (shape) \
    }
#define DROP(name)                        \
    {                                     \
        .key = (name), .is_dropped = true \
    }

/* Appends to `result`. False if the text is cut short or garbled. */
bool json_trim(struct slice text, const struct json_shape *shape, struct buffer *result);
