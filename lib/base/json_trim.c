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

/* These three take an open slice and cut it, so that each byte is read once. */
static bool trim_value(struct slice *value, const struct json_shape *shape, struct buffer *result);

static bool trim_object(struct slice *object, const struct json_shape *shape, struct buffer *result)
{
    struct json_member member = {0};
    size_t start = result->len;
    bool is_sound = true;

    while (is_sound && json_scan_next_key(*object, &member)) {
        const struct json_shape *rule = find_rule(shape, member.key);

        if (!rule) {
            is_sound = json_scan_cut(&member.value);
            continue;
        }
        buffer_append(result, result->len == start ? "{" : ",", 1);
        buffer_append(result, member.key.data, (size_t)(member.value.data - member.key.data));
        is_sound = trim_value(&member.value, rule->inner, result);
    }
    if (result->len == start)
        buffer_append(result, "{", 1);
    buffer_append(result, "}", 1);
    return is_sound && json_scan_cut_after(object, member.value);
}

static bool trim_array(struct slice *array, const struct json_shape *shape, struct buffer *result)
{
    struct slice item = {0};
    bool is_sound = true;

    buffer_append(result, "[", 1);
    for (size_t count = 0; is_sound && json_scan_next_start(*array, &item); count++) {
        if (count > 0)
            buffer_append(result, ",", 1);

        /* An array in an array is kept whole, so that only the shape sets the depth. */
        is_sound = trim_value(&item, item.data[0] == '{' ? shape : NULL, result);
    }
    buffer_append(result, "]", 1);
    return is_sound && json_scan_cut_after(array, item);
}

static bool trim_value(struct slice *value, const struct json_shape *shape, struct buffer *result)
{
    if (shape && value->data[0] == '{')
        return trim_object(value, shape, result);
    if (shape && value->data[0] == '[')
        return trim_array(value, shape, result);
    if (!json_scan_cut(value))
        return false;
    buffer_append(result, value->data, value->len);
    return true;
}

bool json_trim(struct slice text, const struct json_shape *shape, struct buffer *result)
{
    struct slice value = text;

    if (!shape || text.len == 0 || (text.data[0] != '{' && text.data[0] != '[')) {
        buffer_append(result, text.data, text.len);
        return true;
    }
    return trim_value(&value, shape, result) &&
           json_scan_is_blank((struct slice){text.data + value.len, text.len - value.len});
}
