#include "base/arena.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* gcc says that ASan is on with a macro, clang with a feature. */
#ifndef __has_feature
#define __has_feature(feature) 0 /* NOLINT(bugprone-reserved-identifier) */
#endif

/* Under ASan a block starts out poisoned, and only the bytes handed out become usable. A gap stays
 * after each allocation, so that an overrun is reported before it reaches the next one. */
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define GAP_SIZE 32
#define MIN_ALIGNMENT 8 /* ASan tracks memory in units of this size. */
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#define GAP_SIZE 0
#define MIN_ALIGNMENT 1
#endif

/* Every cached object has an arena, so a block's unused tail must stay small. */
enum {
    BLOCK_SIZE = 120,
    OWN_BLOCK_SIZE = 64, /* What is this large, and does not fit, gets a block of its own. */
};

struct arena_block {
    struct arena_block *older;
    uint32_t used;
    uint32_t size;
    char data[];
};

/* A block for one allocation goes behind the newest, whose tail can so still be used. */
static struct arena_block *add_block(struct arena *arena, size_t needed)
{
    bool is_own = needed >= OWN_BLOCK_SIZE && arena->newest;
    size_t size = is_own ? needed : MAX(needed, BLOCK_SIZE);
    struct arena_block **link = is_own ? &arena->newest->older : &arena->newest;

    if (size > UINT32_MAX - GAP_SIZE)
        abort();

    struct arena_block *block = xcalloc(1, sizeof(*block) + size);
    block->size = (uint32_t)size;
    block->older = *link;
    *link = block;
    ASAN_POISON_MEMORY_REGION(block->data, size);
    return block;
}

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

static void *take(struct arena *arena, size_t size, size_t alignment)
{
    struct arena_block *block = arena->newest;
    size_t start = block ? round_up(block->used, MAX(alignment, MIN_ALIGNMENT)) : 0;

    if (!block || start + size > block->size) {
        block = add_block(arena, size);
        start = 0;
    }
    block->used = (uint32_t)(start + size + GAP_SIZE);
    ASAN_UNPOISON_MEMORY_REGION(block->data + start, size);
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
