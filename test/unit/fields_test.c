#include "support.h"

struct size {
    int64_t width;
};

struct box {
    const char *name;
    struct size size;
    bool is_open;
};

static const struct field size_fields[] = {
    {FIELD("width", INT, struct size, width)},
    {0},
};

static const struct field box_fields[] = {
    {FIELD("name", STRING, struct box, name)},
    {EMBEDDED_FIELDS(struct box, size, size_fields)},
    {FIELD("open", BOOL, struct box, is_open)},
    {0},
};

TEST(embedded_fields_are_keys_of_the_enclosing_object)
{
    const char *text = "{\"name\":\"a\",\"width\":3,\"open\":true}";
    struct box box = {0};
    struct error err;

    ck_assert_int_eq(fields_decode(yaml(text), box_fields, &box, &test_arena, &err), 0);
    ck_assert_int_eq(box.size.width, 3);
    ck_assert_str_eq(json_text(keep(fields_encode(box_fields, &box))), text);
    ck_assert_int_eq(fields_refuse_unknown(yaml(text), box_fields, NULL, &err), 0);
}

TEST(errors_in_embedded_fields_name_only_the_key)
{
    struct box box = {0};
    struct error err;

    ck_assert_int_lt(fields_decode(yaml("width: a"), box_fields, &box, &test_arena, &err), 0);
    ck_assert_str_eq(error_text(&err), "width: must be a whole number");
    ck_assert_int_lt(fields_refuse_unknown(yaml("widht: 3"), box_fields, NULL, &err), 0);
    ck_assert_str_eq(error_text(&err), "unknown field \"widht\"; did you mean \"width\"?");
}

enum shape_kind {
    SHAPE_NONE,
    SHAPE_DOT,
    SHAPE_LINE,
    SHAPE_SQUARE
};

struct shape {
    enum shape_kind kind;
    size_t kinds_given;
    const struct size *size;
};

#define KIND(tag) TAGGED(struct shape, kind, kinds_given, tag)

static const struct field shape_fields[] = {
    {GROUP_FIELD("dot", no_fields), KIND(SHAPE_DOT)},
    {POINTER_FIELD("line", struct shape, size, size_fields), KIND(SHAPE_LINE)},
    {POINTER_FIELD("square", struct shape, size, size_fields), KIND(SHAPE_SQUARE)},
    {GROUP_FIELD("untagged", no_fields)},
    {0},
};

static const struct {
    const char *input;
    enum shape_kind kind;
    size_t kinds_given;
    const char *encoded;
} shapes[] = {
    {"{untagged: {}, dot: null}", SHAPE_NONE, 0, "{}"},
    {"{dot: {}}", SHAPE_DOT, 1, "{dot: {}}"},
    {"{line: {width: 2}}", SHAPE_LINE, 1, "{line: {width: 2}}"},
    {"{square: {width: 3}, line: {width: 2}}", SHAPE_SQUARE, 2, "{square: {width: 3}}"},
};

TABLE_TEST(tagged_rows_set_the_tag_and_are_counted, shapes)
{
    struct shape shape = {0};
    struct error err;

    json_object *input = yaml(shapes[_i].input);
    ck_assert_int_eq(fields_decode(input, shape_fields, &shape, &test_arena, &err), 0);
    ck_assert_int_eq(shape.kind, shapes[_i].kind);
    ck_assert_uint_eq(shape.kinds_given, shapes[_i].kinds_given);
    assert_json(keep(fields_encode(shape_fields, &shape)), shapes[_i].encoded);
}

TEST(alternatives_are_listed_in_the_order_of_their_rows)
{
    ck_assert_str_eq(fields_list_alternatives(shape_fields, &test_arena), "dot, line and square");
}
