#include "base/clock.h"
#include "base/duration.h"
#include "base/flags.h"
#include "base/map.h"
#include "base/names.h"
#include "base/rate.h"
#include "support.h"

TEST(error_path_grows_from_the_inside)
{
    struct error err;

    error_fill(&err, -EINVAL, "duplicate name \"%s\"", "a");
    error_prepend(&err, "name");
    error_prepend(&err, "[%d]", 1);
    error_prepend(&err, "gpus");
    ck_assert_int_eq(error_under(&err, "spec"), -EINVAL);
    ck_assert_str_eq(error_text(&err), "spec.gpus[1].name: duplicate name \"a\"");
}

TEST(cut_text_stays_valid_utf8)
{
    char text[5];
    char overlong_and_surrogate[] = "\xc0\xaf \xed\xa0\x80 é";

    text_format(text, sizeof(text), "ab€");
    ck_assert_str_eq(text, "ab??");
    text_mend_utf8(overlong_and_surrogate);
    ck_assert_str_eq(overlong_and_surrogate, "?? ??? é");
}

TEST(text_hash_is_fnv_1a)
{
    ck_assert_uint_eq(text_hash("foobar"), 0x85944171f73967e8);
}

static void note_key(const char *key, void *visited)
{
    map_put(visited, key, visited);
}

TEST(a_scan_misses_no_key_while_the_map_grows)
{
    struct map map = {0};
    struct map visited = {0};
    size_t cursor = 0;
    int turns = 0;

    for (int i = 0; i < 100; i++)
        map_put(&map, arena_printf(&test_arena, "old%d", i), &map);
    while (map_scan(&map, &cursor, 16, note_key, &visited)) {
        for (int i = 0; turns < 5 && i < 100; i++)
            map_put(&map, arena_printf(&test_arena, "new%d-%d", turns, i), &map);
        turns++;
    }

    ck_assert_int_gt(turns, 5);
    for (int i = 0; i < 100; i++)
        ck_assert_ptr_nonnull(map_get(&visited, arena_printf(&test_arena, "old%d", i)));
    map_clear(&map, NULL);
    map_clear(&visited, NULL);
}

TEST(map_survives_growth_and_removal_while_iterating)
{
    CLEANUP(map) struct map map = {0};
    static int values[1000];
    int visited = 0;

    for (int i = 0; i < 1000; i++)
        ck_assert_ptr_null(map_put(&map, arena_printf(&test_arena, "%d", i), &values[i]));
    MAP_FOREACH(entry, &map) {
        visited++;
        if (((int *)entry->value - values) % 2 == 1)
            map_remove(&map, entry->key);
    }

    ck_assert_int_eq(visited, 1000);
    ck_assert_uint_eq(map.len, 500);
    ck_assert_ptr_eq(map_get(&map, "998"), &values[998]);
    ck_assert_ptr_null(map_get(&map, "999"));
}

TEST(timestamps_have_kubernetes_forms)
{
    int64_t seconds = 0;

    ck_assert_str_eq(timestamp_from_us(1767323045000000).text, "2026-01-02T03:04:05.000000Z");
    ck_assert_str_eq(timestamp_from_seconds(1767323045).text, "2026-01-02T03:04:05Z");
    ck_assert(timestamp_parse("2026-01-02T05:04:05.5+02:00", &seconds));
    ck_assert_int_eq(seconds, 1767323045);
    ck_assert(!timestamp_parse("2026-01-02", &seconds));
}

static const struct {
    const char *text;
    int64_t ms;
    const char *error;
} durations[] = {
    {"15s", 15000},
    {"1.5s", 1500},
    {"250ms", 250},
    {"1h30m", 5400000},
    {"15", .error = "without a unit"},
    {"1h30", .error = "without a unit"},
    {"2d", .error = "write two days as 48h"},
    {"5min", .error = "unknown unit"},
    {"1h 30m", .error = "no spaces"},
    {"", .error = "is not a duration"},
    {"1e3s", .error = "is not a duration"},
    {"s", .error = "is not a duration"},
    {"-1s", .error = "must not be negative"},
    {"99999999999h", .error = "is too long"},
};

TABLE_TEST(durations_parse, durations)
{
    struct error err;
    int64_t ms = 0;
    int r = duration_parse(durations[_i].text, &ms, &err);

    ck_assert_int_eq(r < 0, durations[_i].error != NULL);
    ck_assert_int_eq(ms, durations[_i].ms);
    if (durations[_i].error)
        assert_contains(err.message, durations[_i].error);
}

TEST(token_bucket_allows_a_burst_and_then_a_rate)
{
    struct token_bucket bucket = {.per_second = 10, .burst = 2};

    ck_assert_int_eq(token_bucket_take(&bucket, 1000), 0);
    ck_assert_int_eq(token_bucket_take(&bucket, 1000), 0);
    ck_assert_int_eq(token_bucket_take(&bucket, 1000), 100);
    ck_assert_int_eq(token_bucket_take(&bucket, 1000), 200);
    ck_assert_int_eq(token_bucket_take(&bucket, 9000), 0);
}

TEST(backoff_doubles_without_overflow)
{
    ck_assert_int_eq(backoff_delay(5, 1000000, 1), 5);
    ck_assert_int_eq(backoff_delay(5, 1000000, 4), 40);
    ck_assert_int_eq(backoff_delay(5, 1000000, INT64_MAX), 1000000);
}

struct flag_values {
    const char *name;
    bool on;
    int64_t ratio;
};

static const struct flag test_flags[] = {
    {"name", FLAG_STRING, offsetof(struct flag_values, name), "preset", ""},
    {"on", FLAG_BOOL, offsetof(struct flag_values, on), "false", ""},
    {"ratio", FLAG_MILLI, offsetof(struct flag_values, ratio), "10", ""},
    {0},
};

static const struct {
    const char *arguments;
    const char *expected;
} flag_cases[] = {
    {"", "preset 0 10000"},
    {"--name=a=b --on --ratio 1.5", "a=b 1 1500"},
    {"--on --name x --on=false", "x 0 10000"},
    {"--on false", "preset 0 10000"},
    {"--on=yes", "--on: \"yes\" is not true or false"},
    {"--ratio=-1", "--ratio: \"-1\" is not a number, 0 or more"},
    {"--name", "--name needs a value"},
    {"--nam=x", "unknown flag \"--nam=x\"; --help lists them"},
};

TABLE_TEST(flags_take_both_spellings, flag_cases)
{
    CLEANUP(string_list) struct string_list argv = {0};
    struct flag_values values = {0};
    struct error err;

    string_list_add(&argv, "program");
    string_list_split(&argv, flag_cases[_i].arguments, " ");
    int r = flags_parse(test_flags, (int)argv.len, argv.items, &values, &err);

    const char *parsed =
        arena_printf(&test_arena, "%s %d %d", values.name, values.on, (int)values.ratio);
    ck_assert_str_eq(r < 0 ? error_text(&err) : parsed, flag_cases[_i].expected);
}

TEST(long_names_are_cut_and_stay_distinct)
{
    const char *a = kube_fit_name("abcdefghijkl.mnopqrstuvwxyz-0123456789-a", 30, &test_arena);
    const char *b = kube_fit_name("abcdefghijkl.mnopqrstuvwxyz-0123456789-b", 30, &test_arena);

    ck_assert_str_eq(kube_fit_name("short", 30, &test_arena), "short");
    ck_assert_uint_le(strlen(a), 30);
    ck_assert(kube_is_dns_label(a));
    ck_assert_str_ne(a, b);
}
