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
    const char *quote = at;

    while ((quote = memchr(quote + 1, '"', (size_t)(end - quote - 1)))) {
        const char *slashes = quote;

        while (slashes[-1] == '\\')
            slashes--;
        if ((quote - slashes) % 2 == 0)
            return quote + 1;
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

bool json_scan_equal(struct slice quoted, const char *text)
{
    size_t len = strlen(text);

    return quoted.len == len + 2 && memcmp(quoted.data + 1, text, len) == 0;
}

/* Fills `ret`, except for the length of its value. */
static bool read_key(const char *name, const char *end, struct json_member *ret)
{
    const char *name_end = name && name < end && *name == '"' ? skip_string(name, end) : NULL;
    const char *value = name_end ? skip_mark(name_end, end, ':') : NULL;

    *ret = (struct json_member){{name, value ? (size_t)(name_end - name) : 0}, {value, 0}};
    return value != NULL;
}

bool json_scan_next_member(struct slice object, struct json_member *member)
{
    const char *end = object.data + object.len;
    const struct slice last = member->value;
    const char *name =
        last.data ? skip_mark(last.data + last.len, end, ',') : skip_mark(object.data, end, '{');
    struct json_member next;

    const char *value_end = read_key(name, end, &next) ? skip_value(next.value.data, end) : NULL;
    if (!value_end)
        return false;
    next.value.len = (size_t)(value_end - next.value.data);
    *member = next;
    return true;
}

bool json_scan_member(struct slice object, const char *key, struct slice *ret)
{
    struct json_member member = {0};

    while (json_scan_next_member(object, &member)) {
        if (json_scan_equal(member.key, key)) {
            *ret = member.value;
            return true;
        }
    }
    return false;
}

bool json_scan_is_last(struct slice container, struct slice value)
{
    const char *end = container.data + container.len;
    const char *after = value.data ? value.data + value.len : container.data + 1;

    return skip_mark(after, end, container.data[0] == '{' ? '}' : ']') == end;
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

/* json-c also accepts keys in single quotes, and a double quote inside such a key would look like
 * the start of a string. After a single quote outside a string, the estimate therefore assumes the
 * worst. */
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
