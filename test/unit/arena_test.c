#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "support.h"

static void write_byte(char *bytes, size_t index)
{
    ((volatile char *)bytes)[index] = 'x';
}

static void stay_in_bounds(struct arena *arena)
{
    for (size_t size = 1; size < 600; size++) {
        write_byte(arena_alloc(arena, size, 1), size - 1);
        write_byte(arena_printf(arena, "%*s", (int)size, ""), size);
    }
}

static void overrun_array_into_next(struct arena *arena)
{
    char *first = arena_alloc(arena, 2, 8);

    arena_alloc(arena, 2, 8);
    write_byte(first, 16);
}

static void overrun_string_into_next(struct arena *arena)
{
    char *first = arena_strdup(arena, "ab");

    arena_strdup(arena, "cd");
    write_byte(first, 3);
}

static void use_empty_array(struct arena *arena)
{
    char *empty = arena_alloc(arena, 0, 8);

    arena_alloc(arena, 1, 8);
    write_byte(empty, 0);
}

static void overrun_large_allocation(struct arena *arena)
{
    write_byte(arena_alloc(arena, 1000, 1), 1000);
}

static void use_after_cleanup(struct arena *arena)
{
    char *text = arena_strdup(arena, "ab");

    arena_cleanup(arena);
    write_byte(text, 0);
}

/* Runs `use` in a child process, and returns what the child wrote to its standard error. */
static const char *report_of(void (*use)(struct arena *arena))
{
    CLEANUP(heap) char *report = NULL;
    struct error err;
    int ends[2];

    ck_assert_int_eq(pipe(ends), 0);
    pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0) {
        dup2(ends[1], STDERR_FILENO);
        use(&(struct arena){0});
        _exit(0);
    }

    close(ends[1]);
    ck_assert_int_eq(fd_read_all(ends[0], "the report", 1 << 20, &report, NULL, &err), 0);
    close(ends[0]);
    waitpid(child, NULL, 0);
    return arena_strdup(&test_arena, report);
}

static const struct {
    void (*misuse)(struct arena *arena);
    const char *report;
} misuses[] = {
    {overrun_array_into_next, "AddressSanitizer: use-after-poison"},
    {overrun_string_into_next, "AddressSanitizer: use-after-poison"},
    {use_empty_array, "AddressSanitizer: use-after-poison"},
    {overrun_large_allocation, "AddressSanitizer: heap-buffer-overflow"},
    {use_after_cleanup, "AddressSanitizer: heap-use-after-free"},
};

TABLE_TEST(asan_reports_misuse_of_an_arena, misuses)
{
    const char *report = report_of(misuses[_i].misuse);

    ck_assert_msg(strstr(report, misuses[_i].report), "the report is \"%.200s\"", report);
}

TEST(asan_accepts_every_byte_that_an_arena_hands_out)
{
    ck_assert_str_eq(report_of(stay_in_bounds), "");
}
