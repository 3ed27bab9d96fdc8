#include "node/preference.h"

#include "support.h"

/* Devices a to c are on NUMA node 0, and d and e on node 1. */
static const struct preference_case {
    int64_t copies;
    const char *available;
    const char *required;
    size_t size;
    const char *expected;
} cases[] = {
    {1, "a b c d e", "", 2, "d e"},     {1, "a b c d e", "", 3, "a b c"},
    {1, "a b c d e", "", 4, "a b c d"}, {1, "a d e", "", 1, "a"},
    {1, "a b c d e", "b", 2, "b a"},    {1, "a unknown", "", 2, "a"},
    {2, "a#0 b#0 b#1", "", 1, "b#1"},   {2, "a#0 a#1 b#0 b#1", "", 2, "a#1 b#1"},
};

TABLE_TEST(units_come_from_one_numa_node, cases)
{
    const struct preference_case *c = &cases[_i];
    struct inventory inventory = {.copies = c->copies};
    CLEANUP(string_list) struct string_list available = {0};
    CLEANUP(string_list) struct string_list required = {0};
    CLEANUP(string_list) struct string_list chosen = {0};
    CLEANUP(buffer) struct buffer text = {0};

    for (const char *id = "abcde"; *id; id++)
        inventory_add(&inventory, (char[]){*id, '\0'})->numa_node = *id >= 'd';
    string_list_split(&available, c->available, " ");
    string_list_split(&required, c->required, " ");

    const struct unit_choice choice = {available.items, available.len, required.items, required.len,
                                       c->size};
    units_prefer(&inventory, &choice, &chosen);
    arena_cleanup(&inventory.arena);
    for (size_t i = 0; i < chosen.len; i++) {
        buffer_separate(&text, " ");
        buffer_printf(&text, "%s", chosen.items[i]);
    }
    ck_assert_str_eq(buffer_text(&text), c->expected);
}
