#include "base/common_text.h"
#include "cluster/packed_json.h"
#include "support.h"

static const struct {
    int padding;
    bool is_read_soon;
} texts[] = {{0, false}, {0, true}, {5000, false}, {70000, false}};

TABLE_TEST(packed_json_comes_back_as_it_was, texts)
{
    const char *value = arena_printf(&test_arena, "é\n%*s", texts[_i].padding, "");
    CLEANUP(json) json_object *json = JOBJ({"spec", JOBJ({"hostname", jstr(value)})});
    const struct packed_json *packed = packed_json_new(json, texts[_i].is_read_soon, &test_arena);
    CLEANUP(json) json_object *parsed = packed_json_parse(packed);

    ck_assert(json_object_equal(parsed, json));
    ck_assert_uint_eq(packed_json_len(packed), strlen(json_text(json)));
}

TEST(json_that_does_not_shrink_comes_back_too)
{
    CLEANUP(json) json_object *json = json_object_new_object();
    CLEANUP(json)
    json_object *parsed = packed_json_parse(packed_json_new(json, false, &test_arena));

    ck_assert(json_object_equal(parsed, json));
}

TEST(common_texts_are_shared_up_to_a_limit)
{
    const char *long_text = arena_printf(&test_arena, "%200s", "");
    const char *ready = common_text(&test_arena, "Ready");

    ck_assert_ptr_null(common_text(&test_arena, NULL));
    ck_assert_ptr_ne(common_text(&test_arena, long_text), common_text(&test_arena, long_text));
    for (int i = 0; i < 3000; i++) {
        const char *text = arena_printf(&test_arena, "%d", i);
        ck_assert_str_eq(common_text(&test_arena, text), text);
    }
    ck_assert_ptr_eq(common_text(&test_arena, "Ready"), ready);
    ck_assert_ptr_ne(common_text(&test_arena, "late"), common_text(&test_arena, "late"));
}
