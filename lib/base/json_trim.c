#include "base/json_trim.h"

#include <string.h>

static const struct json_shape *find_rule(const struct json_shape *shape, struct slice quoted_key)
{
    for (; shape->key; shape++) {
        if (shape->key[0] == '*' || json_scan_equal(quoted_key, shape->key))
            return shape->is_dropped ? NULL : shape;
    }
    return NULL;
}

static bool trim_object(struct slice object, const struct json_shape *shape, struct buffer *result)
{
    struct json_member member = {0};
    size_t start = result->len;
    bool is_sound = true;

    while (is_sound && json_scan_next_member(object, &member)) {
        const struct json_shape *rule = find_rule(shape, member.key);

        if (!rule)
            continue;
        buffer_append(result, result->len == start ? "{" : ",", 1);
        buffer_append(result, member.key.data, (size_t)(member.value.data - member.key.data));
        is_sound = json_trim(member.value, rule->inner, result);
    }
    if (result->len == start)
        buffer_append(result, "{", 1);
    buffer_append(result, "}", 1);
    return is_sound && json_scan_is_last(object, member.value);
}

static bool trim_array(struct slice array, const struct json_shape *shape, struct buffer *result)
{
    struct slice item = {0};
    bool is_sound = true;

    buffer_append(result, "[", 1);
    for (size_t count = 0; is_sound && json_scan_next_item(array, &item); count++) {
        if (count > 0)
            buffer_append(result, ",", 1);

        /* An array in an array is kept whole, so that only the shape sets the depth. */
        is_sound = json_trim(item, item.data[0] == '{' ? shape : NULL, result);
    }
    buffer_append(result, "]", 1);
    return is_sound && json_scan_is_last(array, item);
}

bool json_trim(struct slice text, const struct json_shape *shape, struct buffer *result)
{
    if (shape && text.len > 0 && text.data[0] == '{')
        return trim_object(text, shape, result);
    if (shape && text.len > 0 && text.data[0] == '[')
        return trim_array(text, shape, result);
    buffer_append(result, text.data, text.len);
    return true;
}
