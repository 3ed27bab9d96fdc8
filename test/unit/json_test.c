#include "base/json_scan.h"
#include "kube/condition.h"
#include "support.h"

static struct slice slice_of(const char *text)
{
    return (struct slice){text, strlen(text)};
}

static const char *text_of(struct slice slice)
{
    return arena_strndup(&test_arena, slice.data, slice.len);
}

static const char tricky[] =
    "{ \"a\": \"}\\\"items\\\\\", \"b\": {\"items\": 1}, \"items\" : [ {\"x\": \"]\"}, 2 ,[] ] }";

TEST(scan_is_not_fooled_by_strings_or_nesting)
{
    struct slice items;
    struct slice item = {0};

    ck_assert(json_scan_member(slice_of(tricky), "items", &items));
    ck_assert(json_scan_next_item(items, &item));
    ck_assert_str_eq(text_of(item), "{\"x\": \"]\"}");
    ck_assert(json_scan_next_item(items, &item));
    ck_assert_str_eq(text_of(item), "2");
    ck_assert(json_scan_next_item(items, &item));
    ck_assert_str_eq(text_of(item), "[]");
    ck_assert(!json_scan_next_item(items, &item));
}

TEST(scan_finds_nothing_in_truncated_text)
{
    for (size_t len = 0; len < strlen(tricky) - strlen(" }"); len++) {
        CLEANUP(heap) char *exact = memcpy(xcalloc(len, 1), tricky, len);
        struct slice items;

        ck_assert(!json_scan_member((struct slice){exact, len}, "items", &items));
    }
}

TEST(object_is_parsed_without_its_managed_fields)
{
    json_object *object = NULL;
    struct error err;

    const char *text =
        "{\"metadata\":{\"managedFields\":[{\"f:a\":{}}],\"name\":\"n\"},\"spec\":1}";
    ck_assert_int_eq(kube_object_parse(slice_of(text), &object, &err), 0);
    assert_json(keep(object), "{metadata: {name: 'n'}, spec: 1}");
}

static const struct json_shape shape[] = {
    KEEP("a"),
    KEEP_OF("b", JSON_SHAPE(DROP("x"), KEEP("*"))),
    {0},
};

static const struct {
    const char *text;
    const char *trimmed; /* NULL if it is refused. */
} trims[] = {
    {"{\"z\": \"\\\\\", \"a\": {\"x\": 1}}\n", "{\"a\": {\"x\": 1}}"},
    {"{\"b\":[{\"x\":1,\"y\":2},{},3,[{\"x\":1}]]}", "{\"b\":[{\"y\":2},{},3,[{\"x\":1}]]}"},
    {"{\"b\":null}", "{\"b\":null}"},
    {"{ }", "{}"},
    {"{\"a\":1,\"b\":{\"y\"", NULL},
    {"{\"z\":1 \"a\":2}", NULL},
    {"{\"b\":[1 2]}", NULL},
};

TABLE_TEST(trimming_keeps_the_shape_and_never_hides_damage, trims)
{
    CLEANUP(buffer) struct buffer result = {0};
    bool is_sound = json_trim(slice_of(trims[_i].text), shape, &result);

    ck_assert_pstr_eq(is_sound ? result.data : NULL, trims[_i].trimmed);
}

static const char *const not_json[] = {
    "", "{", "{} {}", "null", "{\"a\":\"\xff\"}", "<html>", "[\"ö\",]", "[\"ö\"] x", "[\"ö\xc3\"]"};

TEST(parse_takes_text_that_is_not_ascii)
{
    const char *text = "{\"größe\": \"大\"}";
    CLEANUP(json) json_object *value = NULL;
    struct error err;

    ck_assert_int_eq(json_parse(text, strlen(text), &value, &err), 0);
    ck_assert_str_eq(jget_str(value, "größe"), "大");
}

TABLE_TEST(parse_refuses_what_is_not_one_value, not_json)
{
    json_object *value = NULL;
    struct error err;

    ck_assert_int_lt(json_parse(not_json[_i], strlen(not_json[_i]), &value, &err), 0);
    assert_contains(err.message, "invalid JSON");
}

TEST(merge_diff_holds_only_changes)
{
    json_object *from = yaml("{same: 1, gone: 2, list: [1, 2], inner: {a: 1, b: 2}}");
    json_object *to = yaml("{same: 1, new: 3, list: [1], inner: {a: 1, b: 3}}");

    assert_json(keep(json_merge_diff(from, to)), "{gone: null, new: 3, list: [1], inner: {b: 3}}");
    ck_assert_ptr_null(json_merge_diff(to, to));
}

static const struct {
    const char *input;
    const char *error;
} bad_conditions[] = {
    {"{}", "type: is required"},
    {"{type: 2}", "type: must be a string"},
    {"{type: \"a\\0b\"}", "type: must not contain a NUL character"},
    {"{type: a, status: Maybe}", "status: must be one of Unknown, True, False"},
    {"{type: a, observedGeneration: '2'}", "observedGeneration: must be a whole number"},
    {"{type: a, observedGeneration: 9223372036854775807}", "observedGeneration: is too large"},
};

TABLE_TEST(fields_check_types, bad_conditions)
{
    struct condition condition = {0};
    struct error err;

    json_object *input = yaml(bad_conditions[_i].input);
    ck_assert_int_lt(fields_decode(input, condition_fields, &condition, &test_arena, &err), 0);
    ck_assert_str_eq(error_text(&err), bad_conditions[_i].error);
}

TEST(condition_time_moves_only_with_its_status)
{
    struct condition update = {"Ready", CONDITION_FALSE, "A", "", 100, 0};
    struct conditions conditions = conditions_with((struct conditions){0}, update, &test_arena);

    update.reason = "B";
    update.changed_at = 200;
    conditions = conditions_with(conditions, update, &test_arena);
    ck_assert_str_eq(conditions.items[0].reason, "B");
    ck_assert_int_eq(conditions.items[0].changed_at, 100);

    update.status = CONDITION_TRUE;
    conditions = conditions_with(conditions, update, &test_arena);
    ck_assert_uint_eq(conditions.len, 1);
    ck_assert_int_eq(conditions.items[0].changed_at, 200);
}

TEST(every_depth_up_to_the_limit_is_parsed)
{
    for (size_t depth = 1; depth <= JSON_MAX_DEPTH + 1; depth++) {
        char *text = arena_alloc(&test_arena, 2 * depth + 1, 1);

        memset(text, '[', depth);
        memset(text + depth, ']', depth);
        CLEANUP(json) json_object *parsed = json_from_text(text);
        ck_assert_msg((parsed != NULL) == (depth <= JSON_MAX_DEPTH), "depth %zu", depth);
    }
}
