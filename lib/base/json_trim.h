/* Cuts JSON text down to the members that are wanted, so that no tree is built for the rest. */
#pragma once

#include "base/buffer.h"
#include "base/json_scan.h"

/* A shape says which members to keep of an object, or of each object in an array. It is an array of
 * these rows that ends with a zeroed one. The first row that matches a member decides, and a member
 * that no row matches is left out. */
struct json_shape {
    const char *key;                /* "*" matches any. */
    const struct json_shape *inner; /* NULL keeps the whole value. */
    bool is_dropped;
};

/* These macros build a shape. Use them at file scope only. */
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

/* Appends the trimmed text to `result`. Returns false if `text` is cut short or malformed. */
bool json_trim(struct slice text, const struct json_shape *shape, struct buffer *result);
