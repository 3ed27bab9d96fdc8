#include "fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(heap) char *text = memcpy(xcalloc(size + 1, 1), data, size);

    fuzz_one(text, size);
    return 0;
}

bool next_line(struct slice text, struct slice *line)
{
    size_t start = line->data ? (size_t)(line->data - text.data) + line->len + 1 : 0;

    if (start >= text.len)
        return false;

    const char *end = memchr(text.data + start, '\n', text.len - start);
    *line = (struct slice){text.data + start, (end ? (size_t)(end - text.data) : text.len) - start};
    return true;
}
