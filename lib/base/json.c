#include "base/json.h"

#include <limits.h>
#include <string.h>

#include "base/text.h"

/* Few texts are deeper, and a tokener with room for the deepest takes longer to make than a small
 * text takes to parse. */
enum {
    USUAL_MAX_DEPTH = 16
};

json_object *jobj(const struct jpair *pairs)
{
    json_object *object = json_object_new_object();

    for (; pairs->key; pairs++)
        jset(object, pairs->key, pairs->value);
    return object;
}

json_object *jarr(json_object *const *items, size_t len)
{
    json_object *array = json_object_new_array_ext((int)MAX(len, 1));

    for (size_t i = 0; i < len; i++)
        jappend(array, items[i]);
    return array;
}

json_object *jstr(const char *text)
{
    return text ? json_object_new_string(text) : NULL;
}

json_object *jint(int64_t value)
{
    return json_object_new_int64(value);
}

json_object *jbool(bool value)
{
    return json_object_new_boolean(value);
}

void jset(json_object *object, const char *key, json_object *value)
{
    if (value)
        json_object_object_add(object, key, value);
}

void jappend(json_object *array, json_object *value)
{
    if (value)
        json_object_array_add(array, value);
}

json_object *jnonempty(json_object *container)
{
    bool is_object = json_object_is_type(container, json_type_object);

    if (is_object ? json_object_object_length(container) > 0 : jlen(container) > 0)
        return container;
    json_object_put(container);
    return NULL;
}

json_object *jensure_object(json_object *object, const char *key)
{
    if (!json_object_is_type(jmember(object, key), json_type_object))
        jset(object, key, json_object_new_object());
    return jmember(object, key);
}

json_object *jensure_array(json_object *object, const char *key)
{
    if (!json_object_is_type(jmember(object, key), json_type_array))
        jset(object, key, json_object_new_array());
    return jmember(object, key);
}

json_object *jmember(json_object *object, const char *key)
{
    return json_object_object_get(object, key);
}

json_object *jget(json_object *root, const char *path)
{
    const char *dot = NULL;

    while (root && (dot = strchr(path, '.'))) {
        char key[64] = "";
        memcpy(key, path, MIN((size_t)(dot - path), sizeof(key) - 1));
        root = jmember(root, key);
        path = dot + 1;
    }
    return jmember(root, path);
}

const char *jas_str(json_object *value)
{
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

const char *jget_str(json_object *root, const char *path)
{
    return jas_str(jget(root, path));
}

int64_t jget_int(json_object *root, const char *path)
{
    json_object *value = jget(root, path);

    return json_object_is_type(value, json_type_int) ? json_object_get_int64(value) : 0;
}

bool jget_bool(json_object *root, const char *path)
{
    json_object *value = jget(root, path);

    return json_object_is_type(value, json_type_boolean) && json_object_get_boolean(value);
}

size_t jlen(json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

json_object *jfind(json_object *array, const char *key, const char *value)
{
    JSON_FOREACH(item, array) {
        if (text_equal(jas_str(jmember(item, key)), value))
            return item;
    }
    return NULL;
}

/* In its strict mode, json-c 0.18 takes each byte above 0x7f for a control character. So the syntax
 * is checked on a copy without such bytes, and the text itself is then parsed leniently. */
static json_object *parse_non_ascii(json_tokener *tokener, const char *text, size_t len)
{
    CLEANUP(heap) char *ascii = xcalloc(len, 1);

    for (size_t i = 0; i < len; i++)
        ascii[i] = (char)((unsigned char)text[i] > 0x7f ? '?' : text[i]);

    json_tokener_reset(tokener);
    json_object_put(json_tokener_parse_ex(tokener, ascii, (int)len));
    if (json_tokener_get_error(tokener) != json_tokener_success)
        return NULL;

    json_tokener_reset(tokener);
    json_tokener_set_flags(tokener, JSON_TOKENER_VALIDATE_UTF8);
    return json_tokener_parse_ex(tokener, text, (int)len);
}

/* The caller owns the tokener, which says how the parsing went. */
static json_tokener *parse_strictly(const char *text, size_t len, int max_depth, json_object **ret)
{
    json_tokener *tokener = json_tokener_new_ex(max_depth);

    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
    *ret = json_tokener_parse_ex(tokener, text, (int)len);
    if (json_tokener_get_error(tokener) == json_tokener_error_parse_utf8_string)
        *ret = parse_non_ascii(tokener, text, len);
    return tokener;
}

int json_parse(const char *text, size_t len, json_object **ret, struct error *err)
{
    if (len > INT_MAX)
        return error_set(err, -EFBIG, "the JSON text is too large");

    CLEANUP(json) json_object *value = NULL;
    json_tokener *tokener = parse_strictly(text, len, USUAL_MAX_DEPTH, &value);
    if (json_tokener_get_error(tokener) == json_tokener_error_depth) {
        json_tokener_free(tokener);
        tokener = parse_strictly(text, len, JSON_MAX_DEPTH, &value);
    }

    enum json_tokener_error status = json_tokener_get_error(tokener);
    size_t end = json_tokener_get_parse_end(tokener);
    json_tokener_free(tokener);

    if (status == json_tokener_continue)
        return error_set(err, -EINVAL, "invalid JSON: the text ends too early");
    if (status != json_tokener_success)
        return error_set(err, -EINVAL, "invalid JSON at byte %zu: %s", end,
                         json_tokener_error_desc(status));
    if (end != len)
        return error_set(err, -EINVAL, "invalid JSON at byte %zu: text follows the value", end);
    if (!json_object_is_type(value, json_type_object) &&
        !json_object_is_type(value, json_type_array))
        return error_set(err, -EINVAL, "invalid JSON: expected an object or an array");

    *ret = STEAL(value);
    return 0;
}

json_object *json_from_text(const char *text)
{
    json_object *value = NULL;
    struct error err;

    if (!text || json_parse(text, strlen(text), &value, &err) < 0)
        return NULL;
    return value;
}

const char *json_text(json_object *value)
{
    return json_object_to_json_string_ext(value,
                                          JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
}

json_object *json_merge_diff(json_object *from, json_object *to)
{
    json_object *patch = json_object_new_object();

    json_object_object_foreach(from, old_key, old_value) {
        if (old_value && !jmember(to, old_key))
            json_object_object_add(patch, old_key, NULL);
    }

    json_object_object_foreach(to, key, value) {
        json_object *before = jmember(from, key);

        if (json_object_is_type(before, json_type_object) &&
            json_object_is_type(value, json_type_object))
            jset(patch, key, json_merge_diff(before, value));
        else if (!json_object_equal(before, value))
            jset(patch, key, json_object_get(value));
    }
    return jnonempty(patch);
}
