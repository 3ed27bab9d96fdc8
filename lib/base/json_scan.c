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
    /* Most keys differ in the first letter, which saves measuring `text`. */
    if (quoted.len > 2 && quoted.data[1] != text[0])
        return false;

    size_t len = strlen(text);
    return quoted.len == len + 2 && memcmp(quoted.data + 1, text, len) == 0;
}

/* Where the next member or item starts, after `last` or else after the opening `bracket`. */
static const char *skip_to_next(struct slice container, struct slice last, char bracket)
{
    const char *end = container.data + container.len;

    if (last.data)
        return skip_mark(last.data + last.len, end, ',');
    return skip_mark(container.data, end, bracket);
}

bool json_scan_next_key(struct slice object, struct json_member *member)
{
    const char *end = object.data + object.len;
    const char *name = skip_to_next(object, member->value, '{');
    const char *name_end = name && name < end && *name == '"' ? skip_string(name, end) : NULL;
    const char *value = name_end ? skip_mark(name_end, end, ':') : NULL;

    if (!value || value == end)
        return false;
    *member =
        (struct json_member){{name, (size_t)(name_end - name)}, {value, (size_t)(end - value)}};
    return true;
}

bool json_scan_next_start(struct slice array, struct slice *item)
{
    const char *end = array.data + array.len;
    const char *start = skip_to_next(array, *item, '[');

    if (!start || start == end || *start == ']')
        return false;
    *item = (struct slice){start, (size_t)(end - start)};
    return true;
}

bool json_scan_cut(struct slice *value)
{
    const char *end = skip_value(value->data, value->data + value->len);

    if (end)
        value->len = (size_t)(end - value->data);
    return end != NULL;
}

bool json_scan_cut_after(struct slice *container, struct slice last)
{
    const char *end = container->data + container->len;
    const char *closer = skip_spaces(last.data ? last.data + last.len : container->data + 1, end);

    if (closer == end || *closer != (container->data[0] == '{' ? '}' : ']'))
        return false;
    container->len = (size_t)(closer + 1 - container->data);
    return true;
}

bool json_scan_next_member(struct slice object, struct json_member *member)
{
    struct json_member next = *member;

    if (!json_scan_next_key(object, &next) || !json_scan_cut(&next.value))
        return false;
    *member = next;
    return true;
}

bool json_scan_find(struct slice object, const char *key, struct slice *ret)
{
    struct json_member member = {0};

    while (json_scan_next_key(object, &member)) {
        if (json_scan_equal(member.key, key)) {
            *ret = member.value;
            return true;
        }
        if (!json_scan_cut(&member.value))
            break;
    }
    return false;
}

bool json_scan_member(struct slice object, const char *key, struct slice *ret)
{
    struct slice value;

    if (!json_scan_find(object, key, &value) || !json_scan_cut(&value))
        return false;
    *ret = value;
    return true;
}

bool json_scan_next_item(struct slice array, struct slice *item)
{
    struct slice next = *item;

    if (!json_scan_next_start(array, &next) || !json_scan_cut(&next))
        return false;
    *item = next;
    return true;
}

bool json_scan_is_blank(struct slice text)
{
    return skip_spaces(text.data, text.data + text.len) == text.data + text.len;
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
