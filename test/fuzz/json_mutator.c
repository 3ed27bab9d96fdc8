/* Changing bytes at random seldom leaves JSON. This swaps one whole value for another. */
#include <string.h>

#include "base/buffer.h"
#include "fuzz.h"

enum {
    MAX_VALUES = 4096,
    MAX_DEPTH = 32,
    MAX_TEXT = 128,
};

struct values {
    struct slice items[MAX_VALUES];
    size_t len;
};

static const char *const oddities[] = {
    "null",
    "true",
    "0",
    "-1",
    "1",
    "33",
    "256",
    "0.5",
    "1e300",
    "9223372036854775807",
    "-9223372036854775808",
    "{}",
    "[]",
    "[null]",
    "[{}]",
    "\"\"",
    "\"8Ei\"",
    "\"1e27\"",
    "\"a,b=c\\n$(X)\"",
    "\"\\u0000\"",
    "\"9999-12-31T23:59:59Z\"",
};

static void collect(struct slice text, int depth, struct values *values)
{
    struct json_member member = {0};
    struct slice item = {0};

    if (values->len == MAX_VALUES || depth > MAX_DEPTH)
        return;
    values->items[values->len++] = text;
    while (json_scan_next_member(text, &member))
        collect(member.value, depth + 1, values);
    while (json_scan_next_item(text, &item))
        collect(item, depth + 1, values);
}

static void add_mutated_text(struct slice old, struct buffer *result)
{
    uint8_t text[MAX_TEXT];
    size_t len = MIN(old.len - 2, sizeof(text));

    memcpy(text, old.data + 1, len);
    len = LLVMFuzzerMutate(text, len, sizeof(text));

    CLEANUP(json) json_object *quoted = json_object_new_string_len((char *)text, (int)len);
    buffer_printf(result, "%s", json_text(quoted));
}

static void add_replacement(struct slice old, const struct values *values, unsigned *seed,
                            struct buffer *result)
{
    struct slice other = values->items[(size_t)rand_r(seed) % values->len];
    int choice = rand_r(seed) % 3;

    if (choice == 0 && old.len >= 2 && old.data[0] == '"')
        add_mutated_text(old, result);
    else if (choice == 1)
        buffer_append(result, other.data, other.len);
    else
        buffer_printf(result, "%s", oddities[(size_t)rand_r(seed) % ARRAY_LEN(oddities)]);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    static struct values values;
    const struct slice text = {(char *)data, size};
    CLEANUP(buffer) struct buffer result = {0};
    struct slice line = {0};

    values.len = 0;
    while (next_line(text, &line))
        collect(line, 0, &values);
    if (values.len == 0 || rand_r(&seed) % 4 == 0)
        return LLVMFuzzerMutate(data, size, room);

    struct slice old = values.items[(size_t)rand_r(&seed) % values.len];
    size_t before = (size_t)(old.data - text.data);
    buffer_append(&result, data, before);
    add_replacement(old, &values, &seed, &result);
    buffer_append(&result, old.data + old.len, size - before - old.len);
    if (result.len > room)
        return size;
    memcpy(data, result.data, result.len);
    return result.len;
}
