#include "base/yaml.h"
#include "support.h"

static const struct {
    const char *yaml;
    const char *json;
} good[] = {
    {"a: [1, 1.5, yes, Off, ~, '1', 0x10, 1Gi, 1.2.3]",
     "[{\"a\":[1,1.5,true,false,null,\"1\",16,\"1Gi\",\"1.2.3\"]}]"},
    {"# comment\n---\n---\na: 1\n---\n\n---\nb: 2\n", "[{\"a\":1},{\"b\":2}]"},
    {"\xef\xbb\xbf"
     "a: |\r\n  one\r\n  two\r\n",
     "[{\"a\":\"one\\ntwo\\n\"}]"},
    {"a: &x {p: 1, q: 2}\nb: {q: 3, <<: *x}",
     "[{\"a\":{\"p\":1,\"q\":2},\"b\":{\"q\":3,\"p\":1}}]"},
    {"{\n\t\"a\": \"b\\/c\"\n}", "[{\"a\":\"b/c\"}]"},
    {"a: !!str 1", "[{\"a\":\"1\"}]"},
};

TABLE_TEST(yaml_reads_as_kubectl_does, good)
{
    ck_assert_str_eq(json_text(yaml_documents(good[_i].yaml)), good[_i].json);
}

TEST(yaml_reads_utf16)
{
    static const char text[] = {'\xff', '\xfe', 'a', 0, ':', 0, ' ', 0, '\xe9', 0};
    json_object *documents = NULL;
    struct error err;

    ck_assert_int_eq(yaml_read_documents(text, sizeof(text), &documents, &err), 0);
    ck_assert_str_eq(json_text(keep(documents)), "[{\"a\":\"é\"}]");
}

static const char *yaml_error(const char *text)
{
    json_object *documents = NULL;
    struct error err;

    ck_assert_int_lt(yaml_read_documents(text, strlen(text), &documents, &err), 0);
    return arena_strdup(&test_arena, error_text(&err));
}

TEST(yaml_errors_name_the_line)
{
    assert_contains(yaml_error("a: 1\nb: [\n"), "line 3");
    assert_contains(yaml_error("a: 1\nb: &b [*b]"), "line 2: this alias has no finished anchor");
    assert_contains(yaml_error("a: {<<: 1}"), "takes a mapping");
}

TEST(yaml_refuses_bombs)
{
    CLEANUP(buffer) struct buffer bomb = {0};
    char *deep = memset(arena_alloc(&test_arena, 1 << 20, 1), '[', (1 << 20) - 1);

    buffer_printf(&bomb, "k0: &k0 [x, x]\n");
    for (int i = 1; i < 64; i++)
        buffer_printf(&bomb, "k%d: &k%d [*k%d, *k%d]\n", i, i, i - 1, i - 1);
    assert_contains(yaml_error(bomb.data), "too many values");
    assert_contains(yaml_error(deep), "too deep");
}
