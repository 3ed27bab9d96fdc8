#include "base/fields.h"

#include <string.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/common_text.h"
#include "base/duration.h"
#include "base/quantity.h"
#include "base/suggest.h"
#include "base/text.h"

const struct field no_fields[] = {{0}};

static int decode_string(json_object *value, bool is_common, const char **slot, struct arena *arena,
                         struct error *err)
{
    const char *text = jas_str(value);

    if (!text)
        return error_set(err, -EINVAL, "must be a string");
    if (strlen(text) != (size_t)json_object_get_string_len(value))
        return error_set(err, -EINVAL, "must not contain a NUL character");
    *slot = is_common ? common_text(arena, text) : arena_strdup(arena, text);
    return 0;
}

static int decode_int(json_object *value, int64_t *slot, struct error *err)
{
    if (!json_object_is_type(value, json_type_int))
        return error_set(err, -EINVAL, "must be a whole number");

    /* json-c saturates, so either extreme may stand for something larger. */
    int64_t number = json_object_get_int64(value);
    if (number == INT64_MAX || number == INT64_MIN)
        return error_set(err, -ERANGE, "is too large");
    *slot = number;
    return 0;
}

/* Zero stands for absence, so an optional duration must be at least a second. The limits of a
 * required one are left to the code that checks its struct. */
static int decode_duration(json_object *value, bool required, int64_t *slot, struct error *err)
{
    int64_t ms = 0;

    if (!jas_str(value))
        return error_set(err, -EINVAL, "must be a duration with a unit, such as 90m or 1h30m");
    if (duration_parse(jas_str(value), &ms, err) < 0)
        return error_code(err);
    if (ms < SECOND_MS && !required)
        return error_set(err, -ERANGE, "must be at least 1s");
    *slot = ms / SECOND_MS;
    return 0;
}

static int decode_enum(json_object *value, const char *const *names, int *slot, struct error *err)
{
    CLEANUP(buffer) struct buffer choices = {0};
    const char *text = jas_str(value);

    for (int i = 0; text && names[i]; i++) {
        if (text_equal(text, names[i])) {
            *slot = i;
            return 0;
        }
    }
    for (int i = 0; names[i]; i++) {
        buffer_separate(&choices, ", ");
        buffer_printf(&choices, "%s", names[i]);
    }
    return error_set(err, -EINVAL, "must be one of %s", buffer_text(&choices));
}

static int decode_optional(json_object *value, enum field_type type, struct optional *slot,
                           struct error *err)
{
    struct quantity quantity = {0};

    slot->set = true;
    if (type == FIELD_OPTIONAL)
        return decode_int(value, &slot->value, err);
    if (quantity_from_json(value, &quantity, err) < 0)
        return error_code(err);
    return type == FIELD_MILLI ? quantity_milli_value(quantity, &slot->value, err)
                               : quantity_value(quantity, &slot->value, err);
}

static int decode_list(json_object *array, const struct field *field, char *target,
                       struct arena *arena, struct error *err)
{
    if (!json_object_is_type(array, json_type_array))
        return error_set(err, -EINVAL, "must be a list");

    size_t count = jlen(array);
    char *items = arena_alloc(arena, count, field->size);
    for (size_t i = 0; i < count; i++) {
        json_object *item = json_object_array_get_idx(array, i);
        void *slot = items + i * field->size;
        int r = field->fields ? fields_decode(item, field->fields, slot, arena, err)
                              : decode_string(item, false, slot, arena, err);
        if (r < 0)
            return error_under(err, "[%zu]", i);
    }
    *(void **)(target + field->offset) = items;
    *(size_t *)(target + field->count_offset) = count;
    return 0;
}

static int decode_field(json_object *value, const struct field *field, char *target,
                        struct arena *arena, struct error *err)
{
    void *slot = target + field->offset;

    switch (field->type) {
    case FIELD_STRING:
        return decode_string(value, field->is_common, slot, arena, err);
    case FIELD_BOOL:
        if (!json_object_is_type(value, json_type_boolean))
            return error_set(err, -EINVAL, "must be true or false");
        *(bool *)slot = json_object_get_boolean(value);
        return 0;
    case FIELD_INT:
        return decode_int(value, slot, err);
    case FIELD_TIME:
        if (!timestamp_parse(jas_str(value), slot))
            return error_set(err, -EINVAL, "must be a time such as 2026-01-02T03:04:05Z");
        return 0;
    case FIELD_DURATION:
        return decode_duration(value, field->required, slot, err);
    case FIELD_ENUM:
        return decode_enum(value, field->names, slot, err);
    case FIELD_OPTIONAL:
    case FIELD_MILLI:
    case FIELD_BYTES:
        return decode_optional(value, field->type, slot, err);
    case FIELD_JSON:
        if (!json_object_is_type(value, json_type_object) &&
            !json_object_is_type(value, json_type_array))
            return error_set(err, -EINVAL, "must be an object or a list");
        *(const char **)slot = arena_strdup(arena, json_text(value));
        return 0;
    case FIELD_STRUCT:
    case FIELD_EMBEDDED:
        return fields_decode(value, field->fields, slot, arena, err);
    case FIELD_POINTER:
        *(void **)slot = arena_alloc(arena, 1, field->size);
        return fields_decode(value, field->fields, *(void **)slot, arena, err);
    case FIELD_LIST:
    case FIELD_STRINGS:
        return decode_list(value, field, target, arena, err);
    }
    abort();
}

static int decode_row(json_object *object, const struct field *field, char *target,
                      struct arena *arena, struct error *err)
{
    if (field->type == FIELD_EMBEDDED)
        return decode_field(object, field, target, arena, err);

    json_object *value = jmember(object, field->key);
    if (!value && !field->required)
        return 0;

    int r = value ? decode_field(value, field, target, arena, err)
                  : error_set(err, -EINVAL, "is required");
    if (r < 0)
        return error_under(err, "%s", field->key);

    if (field->tag.is_set) {
        *(unsigned *)(target + field->tag.offset) = field->tag.value;
        *(size_t *)(target + field->tag.count_offset) += 1;
    }
    return 0;
}

int fields_decode(json_object *object, const struct field *fields, void *target,
                  struct arena *arena, struct error *err)
{
    if (!json_object_is_type(object, json_type_object))
        return error_set(err, -EINVAL, "must be an object");

    for (const struct field *field = fields; field->key; field++) {
        if (decode_row(object, field, target, arena, err) < 0)
            return error_code(err);
    }
    return 0;
}

void fields_decode_readable(json_object *object, const struct field *fields, void *target,
                            struct arena *arena)
{
    struct error ignored;

    if (!json_object_is_type(object, json_type_object))
        return;
    for (const struct field *field = fields; field->key; field++)
        decode_row(object, field, target, arena, &ignored);
}

static const struct field *find_field(const struct field *fields, struct suggestion *key)
{
    for (; fields && fields->key; fields++) {
        if (fields->type == FIELD_EMBEDDED) {
            const struct field *inner = find_field(fields->fields, key);
            if (inner)
                return inner;
            continue;
        }
        if (text_equal(fields->key, key->typed))
            return fields;
        suggestion_consider(key, fields->key);
    }
    return NULL;
}

static int refuse_unknown_within(json_object *value, const struct field *fields, struct error *err)
{
    for (size_t i = 0; i < jlen(value); i++) {
        if (fields_refuse_unknown(json_object_array_get_idx(value, i), fields, NULL, err) < 0)
            return error_under(err, "[%zu]", i);
    }
    return fields_refuse_unknown(value, fields, NULL, err);
}

int fields_refuse_unknown(json_object *object, const struct field *fields, const struct field *more,
                          struct error *err)
{
    if (!json_object_is_type(object, json_type_object))
        return 0;

    json_object_object_foreach(object, key, value) {
        struct suggestion suggestion = {.typed = key};
        const struct field *field = find_field(fields, &suggestion);

        if (!field && !(field = find_field(more, &suggestion))) {
            CLEANUP(heap) char *hint = suggestion_text(&suggestion);
            return error_set(err, -EINVAL, "unknown field \"%s\"%s", key, hint);
        }
        if (field->fields && refuse_unknown_within(value, field->fields, err) < 0)
            return error_under(err, "%s", key);
    }
    return 0;
}

const char *fields_list_alternatives(const struct field *fields, struct arena *arena)
{
    CLEANUP(buffer) struct buffer text = {0};
    size_t left = 0;

    for (const struct field *field = fields; field->key; field++)
        left += field->tag.is_set;
    for (const struct field *field = fields; field->key; field++) {
        if (!field->tag.is_set)
            continue;
        left--;
        buffer_separate(&text, left > 0 ? ", " : " and ");
        buffer_printf(&text, "%s", field->key);
    }
    return arena_strdup(arena, buffer_text(&text));
}

static json_object *encode_optional(enum field_type type, const struct optional *slot)
{
    if (!slot->set)
        return NULL;
    if (type == FIELD_OPTIONAL)
        return jint(slot->value);

    struct quantity quantity =
        type == FIELD_MILLI ? quantity_from_milli(slot->value) : quantity_from_bytes(slot->value);
    return jstr(quantity_format(quantity).text);
}

static json_object *encode_duration(int64_t seconds)
{
    CLEANUP(heap) char *text = xasprintf("%llds", (long long)seconds);

    return seconds ? jstr(text) : NULL;
}

static json_object *encode_list(const struct field *field, const char *source)
{
    const char *items = *(const void *const *)(source + field->offset);
    size_t count = *(const size_t *)(source + field->count_offset);
    json_object *array = json_object_new_array();

    for (size_t i = 0; i < count; i++) {
        const void *item = items + i * field->size;
        jappend(array,
                field->fields ? fields_encode(field->fields, item) : jstr(*(char *const *)item));
    }
    return jnonempty(array);
}

static json_object *encode_field(const struct field *field, const char *source)
{
    const void *slot = source + field->offset;
    const int64_t *number = slot;
    const void *const *pointer = slot;

    switch (field->type) {
    case FIELD_STRING:
        return jstr(*(const char *const *)slot);
    case FIELD_BOOL:
        return *(const bool *)slot || field->required ? jbool(*(const bool *)slot) : NULL;
    case FIELD_INT:
        return *number || field->required ? jint(*number) : NULL;
    case FIELD_TIME:
        return *number ? jstr(timestamp_from_seconds(*number).text) : NULL;
    case FIELD_DURATION:
        return encode_duration(*number);
    case FIELD_ENUM:
        return jstr(text_or(field->names[*(const int *)slot], NULL));
    case FIELD_OPTIONAL:
    case FIELD_MILLI:
    case FIELD_BYTES:
        return encode_optional(field->type, slot);
    case FIELD_JSON:
        return json_from_text(*(const char *const *)slot);
    case FIELD_STRUCT:
    case FIELD_EMBEDDED:
        return jnonempty(fields_encode(field->fields, slot));
    case FIELD_POINTER:
        return *pointer ? fields_encode(field->fields, *pointer) : NULL;
    case FIELD_LIST:
    case FIELD_STRINGS:
        return encode_list(field, source);
    }
    abort();
}

/* An alternative is written only if the tag names it, and then even if it is empty. */
static json_object *encode_alternative(const struct field *field, const char *source)
{
    if (*(const unsigned *)(source + field->tag.offset) != field->tag.value)
        return NULL;

    json_object *value = encode_field(field, source);
    return value ? value : json_object_new_object();
}

static void encode_into(json_object *object, const struct field *fields, const char *source)
{
    for (const struct field *field = fields; field->key; field++) {
        if (field->type == FIELD_EMBEDDED)
            encode_into(object, field->fields, source + field->offset);
        else if (field->tag.is_set)
            jset(object, field->key, encode_alternative(field, source));
        else
            jset(object, field->key, encode_field(field, source));
    }
}

json_object *fields_encode(const struct field *fields, const void *source)
{
    json_object *object = json_object_new_object();

    encode_into(object, fields, source);
    return object;
}
