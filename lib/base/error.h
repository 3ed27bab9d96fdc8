/* An error with a message and the path of the field that caused it. A struct error lives on the
 * caller's stack and is never NULL. A function that takes one returns 0, or fills it and returns a
 * negative errno. */
#pragma once

#include <errno.h>

#include "base/memory.h"

struct error {
    int code;
    char path[256];
    char message[768];
    char text[1026];
};

void error_fill(struct error *err, int code, const char *format, ...) PRINTF(3);
void error_prepend(struct error *err, const char *format, ...) PRINTF(2);

/* The next three are macros so that compilers and analysers see which value they return. */

/* Fills `err` and returns `code`. */
#define error_set(err, code, ...) (error_fill(err, code, __VA_ARGS__), (code))

/* Fills `err` from errno, whose description follows the message. */
#define error_from_errno(err, ...) (error_fill(err, 0, __VA_ARGS__), error_code(err))

/* Puts a segment such as "spec" or "[2]" in front of the path, and returns the error's code. */
#define error_under(err, ...) (error_prepend(err, __VA_ARGS__), error_code(err))

static inline int error_code(const struct error *err)
{
    return err->code < 0 ? err->code : -EIO;
}

/* "path: message", borrowed from `err`. */
const char *error_text(struct error *err);
