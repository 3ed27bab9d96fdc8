/* quantity-cases.tsv holds what k8s.io/apimachinery v0.34.2 gives for each input. */
#include <inttypes.h>

#include "base/file.h"
#include "base/quantity.h"
#include "support.h"

static const char *scaled(int (*scale)(struct quantity, int64_t *, struct error *),
                          struct quantity quantity)
{
    int64_t value = 0;
    struct error err;

    if (scale(quantity, &value, &err) < 0)
        return "overflow";
    return arena_printf(&test_arena, "%" PRId64, value);
}

static const char *row_for(const char *input)
{
    struct quantity quantity;
    struct error err;

    if (quantity_parse(input, &quantity, &err) < 0)
        return arena_printf(&test_arena, "%s\tno\t-\t-\t-", input);
    return arena_printf(&test_arena, "%s\tyes\t%s\t%s\t%s", input, scaled(quantity_value, quantity),
                        scaled(quantity_milli_value, quantity), quantity_format(quantity).text);
}

TEST(quantities_match_kubernetes)
{
    CLEANUP(string_list) struct string_list rows = {0};
    CLEANUP(heap) char *table = NULL;
    struct error err;

    ck_assert_int_eq(file_read(TEST_DIR "/quantity-cases.tsv", 1 << 20, &table, NULL, &err), 0);
    string_list_split(&rows, table, "\r\n");
    ck_assert_uint_gt(rows.len, 30);

    for (size_t i = 1; i < rows.len; i++) {
        const char *row = rows.items[i];
        ck_assert_str_eq(row_for(arena_strndup(&test_arena, row, strcspn(row, "\t"))), row);
    }
}

TEST(extreme_quantities_are_refused_or_rounded)
{
    assert_contains(row_for("1e2000000000"), "\tno\t");
    assert_contains(row_for("1e-2000000000"), "\tyes\t1\t1\t1e-9");
    assert_contains(row_for("99999999999999999999999999999999999999999999999999999999999999Ei"),
                    "\tyes\t9223372036854775807\t");
}
