#include "base/arena.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Every cached object has an arena, so a block's unused tail must stay small. */
enum {
    BLOCK_SIZE = 224
};

struct arena_block {
    struct arena_block *older;
    size_t used;
    size_t size;
    char data[];
};

static void *take(struct arena *arena, size_t size, size_t alignment)
{
    struct arena_block *block = arena->newest;
    size_t start = block ? (block->used + alignment - 1) / alignment * alignment : 0;

    if (!block || start + size > block->size) {
        block = xcalloc(1, sizeof(*block) + MAX(size, BLOCK_SIZE));
        block->size = MAX(size, BLOCK_SIZE);
        block->older = arena->newest;
        arena->newest = block;
        start = 0;
    }
    block->used = start + size;
    return block->data + start;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t total = 0;

    if (__builtin_mul_overflow(count, size, &total))
        abort();
    return take(arena, total, _Alignof(int64_t));
}

char *arena_strndup(struct arena *arena, const char *text, size_t len)
{
    return memcpy(take(arena, len + 1, 1), text, len);
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return text ? arena_strndup(arena, text, strlen(text)) : NULL;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);

    char *text = take(arena, size, 1);
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

void arena_cleanup(struct arena *arena)
{
    struct arena_block *block = STEAL(arena->newest);

    while (block) {
        struct arena_block *older = block->older;
        free(block);
        block = older;
    }
}
