#include "base/json_scan.h"

#include <string.h>

static bool is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static const char *skip_spaces(const char *at, const char *end)
{
    while (at < end && is_space(*at))
        at++;
    return at;
}

/* Each of these returns the byte after what it skipped, or NULL if that is not there whole. */

static const char *skip_mark(const char *at, const char *end, char mark)
{
    at = skip_spaces(at, end);
    return at < end && *at == mark ? skip_spaces(at + 1, end) : NULL;
}

static const char *skip_string(const char *at, const char *end)
{
    bool escaped = false;

    for (at++; at < end; at++) {
        if (*at == '"' && !escaped)
            return at + 1;
        escaped = *at == '\\' && !escaped;
    }
    return NULL;
}

static const char *skip_container(const char *at, const char *end)
{
    size_t depth = 0;

    while (at && at < end) {
        if (*at == '"') {
            at = skip_string(at, end);
            continue;
        }
        if (*at == '{' || *at == '[')
            depth++;
        else if ((*at == '}' || *at == ']') && --depth == 0)
            return at + 1;
        at++;
    }
    return NULL;
}

static const char *skip_value(const char *at, const char *end)
{
    const char *start = at;

    if (!at || at >= end)
        return NULL;
    if (*at == '"')
        return skip_string(at, end);
    if (*at == '{' || *at == '[')
        return skip_container(at, end);

    while (at < end && !is_space(*at) && *at != ',' && *at != '}' && *at != ']')
        at++;
    return at > start ? at : NULL;
}

bool json_scan_member(struct slice object, const char *key, struct slice *ret)
{
    const char *end = object.data + object.len;
    const char *name = skip_mark(object.data, end, '{');
    size_t key_len = strlen(key);

    while (name && name < end && *name == '"') {
        const char *name_end = skip_string(name, end);
        const char *value = name_end ? skip_mark(name_end, end, ':') : NULL;
        const char *value_end = skip_value(value, end);

        if (!value_end)
            return false;
        if ((size_t)(name_end - name) == key_len + 2 && memcmp(name + 1, key, key_len) == 0) {
            *ret = (struct slice){value, (size_t)(value_end - value)};
            return true;
        }
        name = skip_mark(value_end, end, ',');
    }
    return false;
}

bool json_scan_next_item(struct slice array, struct slice *item)
{
    const char *end = array.data + array.len;
    const char *start =
        item->data ? skip_mark(item->data + item->len, end, ',') : skip_mark(array.data, end, '[');
    const char *item_end = skip_value(start, end);

    if (!item_end)
        return false;
    *item = (struct slice){start, (size_t)(item_end - start)};
    return true;
}

/* json-c also takes keys in single quotes, where a double one would seem to open a string. So a
 * single quote outside a string ends the estimate at its worst. */
size_t json_scan_count(struct slice text)
{
    size_t count = 0;

    for (size_t i = 0; i < text.len; i++) {
        const char *at = text.data + i;
        const char *after = *at == '"' ? skip_string(at, text.data + text.len) : at + 1;

        if (!after || *at == '\'')
            return text.len;
        count += *at == '{' || *at == '[' || *at == ',';
        i += (size_t)(after - at) - 1;
    }
    return count;
}
