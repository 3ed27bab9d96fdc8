#include "base/yaml.h"

#include <math.h>
#include <string.h>
#include <yaml.h>

#include "base/map.h"
#include "base/text.h"

struct anchor {
    json_object *value;
    size_t node_count;
};

struct reader {
    yaml_parser_t parser;
    yaml_event_t event;
    struct map anchors;
    struct map *lines; /* May be NULL. */
    size_t node_count;
    struct error *err;
};

static int read_node(struct reader *reader, int depth, json_object **ret);

static int fail(struct reader *reader, const char *problem)
{
    return error_set(reader->err, -EINVAL, "line %zu: %s", reader->event.start_mark.line + 1,
                     problem);
}

static int advance(struct reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;

    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(&reader->parser, &reader->event))
        return 0;
    if (parser->error == YAML_READER_ERROR)
        return error_set(reader->err, -EINVAL, "byte %zu: %s", parser->problem_offset,
                         parser->problem);
    return error_set(reader->err, -EINVAL, "line %zu: %s", parser->problem_mark.line + 1,
                     text_or(parser->problem, "invalid YAML"));
}

static json_object *plain_number(const char *text)
{
    char *end = NULL;

    errno = 0;
    long long whole = strtoll(text, &end, 0);
    if (*end == '\0' && errno == 0)
        return jint(whole);

    if (text[strspn(text, "0123456789+-.eE")] != '\0')
        return NULL;
    double real = strtod(text, &end);
    return *end == '\0' && isfinite(real) ? json_object_new_double_s(real, text) : NULL;
}

static json_object *scalar_value(const yaml_event_t *event)
{
    const char *text = (const char *)event->data.scalar.value;
    bool tagged_as_text = text_equal((const char *)event->data.scalar.tag, YAML_STR_TAG);

    if (event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE || tagged_as_text)
        return json_object_new_string_len(text, (int)event->data.scalar.length);
    if (text[0] == '\0' || text_has_word("~ null Null NULL", text))
        return NULL;
    if (text_has_word("true True TRUE yes Yes YES y Y on On ON", text))
        return jbool(true);
    if (text_has_word("false False FALSE no No NO n N off Off OFF", text))
        return jbool(false);

    json_object *number = plain_number(text);
    return number ? number : jstr(text);
}

static void note_item(const struct reader *reader, json_object *array)
{
    char index[24];

    text_format(index, sizeof(index), "%zu", jlen(array));
    if (reader->lines)
        yaml_note_line(reader->lines, array, index, reader->event.start_mark.line + 1);
}

static int read_sequence(struct reader *reader, int depth, json_object *array)
{
    while (advance(reader) == 0) {
        json_object *item = NULL;

        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return 0;
        note_item(reader, array);
        if (read_node(reader, depth + 1, &item) < 0)
            break;
        json_object_array_add(array, item);
    }
    return error_code(reader->err);
}

/* Applies the merge key "<<". The keys that `object` already has win over merged ones. */
static int merge_into(struct reader *reader, json_object *object, json_object *source)
{
    if (json_object_is_type(source, json_type_array)) {
        JSON_FOREACH(item, source) {
            if (merge_into(reader, object, item) < 0)
                return error_code(reader->err);
        }
        return 0;
    }
    if (!json_object_is_type(source, json_type_object))
        return fail(reader, "\"<<\" takes a mapping or a list of mappings");

    json_object_object_foreach(source, key, value) {
        if (!json_object_object_get_ex(object, key, NULL))
            json_object_object_add(object, key, json_object_get(value));
    }
    return 0;
}

static int read_member(struct reader *reader, int depth, json_object *object)
{
    CLEANUP(json) json_object *value = NULL;

    if (reader->event.type != YAML_SCALAR_EVENT)
        return fail(reader, "a key must be plain text");

    CLEANUP(heap) char *key = xstrdup((const char *)reader->event.data.scalar.value);
    bool is_plain = reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (reader->lines)
        yaml_note_line(reader->lines, object, key, reader->event.start_mark.line + 1);
    if (advance(reader) < 0 || read_node(reader, depth + 1, &value) < 0)
        return error_code(reader->err);

    if (is_plain && text_equal(key, "<<"))
        return merge_into(reader, object, value);
    json_object_object_add(object, key, STEAL(value));
    return 0;
}

static int read_mapping(struct reader *reader, int depth, json_object *object)
{
    while (advance(reader) == 0) {
        if (reader->event.type == YAML_MAPPING_END_EVENT)
            return 0;
        if (read_member(reader, depth, object) < 0)
            break;
    }
    return error_code(reader->err);
}

static int read_alias(struct reader *reader, json_object **ret)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    const struct anchor *anchor = map_get(&reader->anchors, name);

    if (!anchor)
        return fail(reader, "this alias has no finished anchor before it");
    reader->node_count += anchor->node_count;
    if (reader->node_count > YAML_MAX_NODES)
        return fail(reader, "aliases expand to too many values");
    *ret = json_object_get(anchor->value);
    return 0;
}

static void anchor_free(void *value)
{
    struct anchor *anchor = value;

    if (anchor)
        json_object_put(anchor->value);
    free(anchor);
}

static const char *anchor_name(const yaml_event_t *event)
{
    if (event->type == YAML_SCALAR_EVENT)
        return (const char *)event->data.scalar.anchor;
    if (event->type == YAML_SEQUENCE_START_EVENT)
        return (const char *)event->data.sequence_start.anchor;
    return (const char *)event->data.mapping_start.anchor;
}

static int read_node(struct reader *reader, int depth, json_object **ret)
{
    size_t first_node = reader->node_count++;

    if (depth > YAML_MAX_NESTING)
        return fail(reader, "the nesting is too deep");
    if (reader->node_count > YAML_MAX_NODES)
        return fail(reader, "there are too many values");
    if (reader->event.type == YAML_ALIAS_EVENT)
        return read_alias(reader, ret);

    CLEANUP(heap) char *name = xstrdup(anchor_name(&reader->event));
    CLEANUP(json) json_object *value = NULL;
    int r = 0;
    if (reader->event.type == YAML_SCALAR_EVENT) {
        value = scalar_value(&reader->event);
    } else if (reader->event.type == YAML_SEQUENCE_START_EVENT) {
        value = json_object_new_array();
        r = read_sequence(reader, depth, value);
    } else {
        value = json_object_new_object();
        r = read_mapping(reader, depth, value);
    }
    if (r < 0)
        return r;

    if (name) {
        struct anchor *anchor = NEW(struct anchor);
        *anchor = (struct anchor){json_object_get(value), reader->node_count - first_node};
        anchor_free(map_put(&reader->anchors, name, anchor));
    }
    *ret = STEAL(value);
    return 0;
}

static int read_stream(struct reader *reader, json_object *documents)
{
    while (advance(reader) == 0) {
        json_object *document = NULL;

        if (reader->event.type == YAML_STREAM_END_EVENT)
            return 0;
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        if (advance(reader) < 0)
            break;
        note_item(reader, documents);
        if (read_node(reader, 0, &document) < 0)
            break;
        jappend(documents, document);
    }
    return error_code(reader->err);
}

int yaml_read_documents(const char *text, size_t len, json_object **ret, struct error *err)
{
    return yaml_read_with_lines(text, len, ret, NULL, err);
}

int yaml_read_with_lines(const char *text, size_t len, json_object **ret, struct map *lines,
                         struct error *err)
{
    if (len > YAML_MAX_BYTES)
        return error_set(err, -EFBIG, "larger than the limit of %d bytes", YAML_MAX_BYTES);

    CLEANUP(json) json_object *documents = json_object_new_array();
    struct reader reader = {.lines = lines, .err = err};
    if (!yaml_parser_initialize(&reader.parser))
        abort();
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, len);

    int r = read_stream(&reader, documents);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    map_clear(&reader.anchors, anchor_free);
    if (r < 0)
        return r;

    *ret = STEAL(documents);
    return 0;
}
