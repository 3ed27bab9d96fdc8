/* An arena owns many small allocations and releases them together. A zeroed arena is empty and
 * ready. ASan reports an overrun of any one allocation, and any use after arena_cleanup(). */
#pragma once

#include "base/memory.h"

struct arena {
    struct arena_block *newest;
};

/* The arena owns each result. Memory comes zeroed. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
char *arena_strdup(struct arena *arena, const char *text); /* NULL gives NULL. */
char *arena_strndup(struct arena *arena, const char *text, size_t len);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF(2);

#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, 1, sizeof(type)))

/* Releases every allocation and leaves the arena empty. The struct `arena` may itself be stored in
 * one of those allocations. */
void arena_cleanup(struct arena *arena);
