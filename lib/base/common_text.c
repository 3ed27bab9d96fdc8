#include "base/common_text.h"

#include <string.h>

#include "base/map.h"

enum {
    LONGEST_TEXT = 160,
    MOST_TEXTS = 2048,
};

static struct arena copies;
static struct map by_text;

const char *common_text(struct arena *arena, const char *text)
{
    if (!text || strnlen(text, LONGEST_TEXT + 1) > LONGEST_TEXT)
        return arena_strdup(arena, text);

    char *copy = map_get(&by_text, text);
    if (copy)
        return copy;
    if (by_text.len == MOST_TEXTS)
        return arena_strdup(arena, text);

    copy = arena_strdup(&copies, text);
    map_put(&by_text, text, copy);
    return copy;
}
