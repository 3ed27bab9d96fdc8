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
