/* Allocation that cannot fail, and scope-bound cleanup. Running out of memory aborts. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define NEW(type) ((type *)xcalloc(1, sizeof(type)))
#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

/* CLEANUP(x) runs x_cleanup(&variable) when the variable leaves its scope. */
#define CLEANUP(name) __attribute__((cleanup(name##_cleanup)))

/* Takes a pointer away from its cleanup. */
#define STEAL(pointer)                   \
    ({                                   \
        __auto_type stolen_ = (pointer); \
        (pointer) = NULL;                \
        stolen_;                         \
    })

/* The caller owns each result and releases it with free(). */
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xrealloc(void *block, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text); /* NULL gives NULL. */
char *xstrndup(const char *text, size_t len);
char *xasprintf(const char *format, ...) PRINTF(1);

static inline void heap_cleanup(void *variable)
{
    free(*(void **)variable);
}
