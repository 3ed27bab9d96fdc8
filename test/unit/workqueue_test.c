#include "kube/batching.h"
#include "kube/workqueue.h"
#include "support.h"

#define HOUR_MS INT64_C(3600000)

struct bench {
    struct workqueue *queue;
    struct work *started[8];
    size_t start_count;
};

static void on_run(struct work *work, void *userdata)
{
    struct bench *bench = userdata;

    bench->started[bench->start_count++] = work;
}

static void bench_start(struct bench *bench, size_t max_running)
{
    const struct workqueue_options options = {"test", max_running, HOUR_MS, on_run, bench};

    bench->queue = workqueue_new(uv_default_loop(), &options);
    workqueue_set_paused(bench->queue, false);
}

static void bench_cleanup(struct bench *bench)
{
    workqueue_free(bench->queue);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

/* Runs until no timer is left, and returns how many runs have begun. */
static size_t settle(struct bench *bench)
{
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    return bench->start_count;
}

TEST(a_key_never_runs_twice_at_once)
{
    CLEANUP(bench) struct bench bench = {0};

    bench_start(&bench, 4);
    workqueue_add(bench.queue, "a");
    workqueue_add(bench.queue, "a");
    ck_assert_uint_eq(settle(&bench), 1);

    workqueue_add(bench.queue, "a");
    workqueue_add(bench.queue, "a");
    ck_assert_uint_eq(settle(&bench), 1);

    work_done(bench.started[0], WORK_NOT_AGAIN);
    ck_assert_uint_eq(settle(&bench), 2);
    work_done(bench.started[1], WORK_NOT_AGAIN);
    ck_assert_uint_eq(settle(&bench), 2);
}

TEST(many_keys_run_at_once_up_to_the_limit)
{
    CLEANUP(bench) struct bench bench = {0};

    bench_start(&bench, 2);
    workqueue_add(bench.queue, "a");
    workqueue_add(bench.queue, "b");
    workqueue_add(bench.queue, "c");
    ck_assert_uint_eq(settle(&bench), 2);

    work_done(bench.started[1], WORK_NOT_AGAIN);
    ck_assert_uint_eq(settle(&bench), 3);
    ck_assert_str_eq(work_key(bench.started[2]), "c");
}

TEST(a_paused_queue_only_collects)
{
    CLEANUP(bench) struct bench bench = {0};

    bench_start(&bench, 2);
    workqueue_set_paused(bench.queue, true);
    workqueue_add(bench.queue, "a");
    ck_assert_uint_eq(settle(&bench), 0);
    workqueue_set_paused(bench.queue, false);
    ck_assert_uint_eq(settle(&bench), 1);
}

/* If the hour won, this would hang. */
TEST(the_earlier_delay_stands)
{
    CLEANUP(bench) struct bench bench = {0};

    bench_start(&bench, 2);
    workqueue_add_after(bench.queue, "a", HOUR_MS);
    workqueue_add_after(bench.queue, "a", 1);
    workqueue_add_after(bench.queue, "a", HOUR_MS);
    ck_assert_uint_eq(settle(&bench), 1);
}

TEST(retries_back_off)
{
    CLEANUP(bench) struct bench bench = {0};

    bench_start(&bench, 1);
    workqueue_add(bench.queue, "a");
    for (size_t failures = 0; failures < 5; failures++) {
        ck_assert_uint_eq(settle(&bench), failures + 1);

        uint64_t failed_at = uv_now(uv_default_loop());
        work_retry(bench.started[failures]);
        settle(&bench);
        ck_assert_uint_ge(uv_now(uv_default_loop()) - failed_at, 5U << failures);
    }
}

TEST(changes_go_before_periodic_work_which_gets_two_places)
{
    CLEANUP(bench) struct bench bench = {0};

    bench_start(&bench, 8);
    for (const char *const *key = (const char *[]){"a", "b", "c", "d", NULL}; *key; key++)
        workqueue_add_periodic(bench.queue, *key);
    workqueue_add(bench.queue, "news");
    ck_assert_uint_eq(settle(&bench), 3);
    ck_assert_str_eq(work_key(bench.started[0]), "news");

    workqueue_add(bench.queue, "d");
    ck_assert_uint_eq(settle(&bench), 4);
    ck_assert_str_eq(work_key(bench.started[3]), "d");

    work_done(bench.started[1], WORK_NOT_AGAIN);
    ck_assert_uint_eq(settle(&bench), 5);
    ck_assert_str_eq(work_key(bench.started[4]), "c");
}

TEST(work_that_continues_goes_before_its_namespace_but_not_before_others)
{
    CLEANUP(bench) struct bench bench = {0};
    const char *const order[] = {"a/1", "b/1", "a/1", "a/2"};

    bench_start(&bench, 1);
    for (const char *const *key = (const char *[]){"a/1", "a/2", "b/1", NULL}; *key; key++)
        workqueue_add(bench.queue, *key);
    for (size_t i = 0; i < ARRAY_LEN(order); i++) {
        ck_assert_uint_eq(settle(&bench), i + 1);
        ck_assert_str_eq(work_key(bench.started[i]), order[i]);
        if (i == 0)
            work_continue(bench.started[i]);
        else
            work_done(bench.started[i], WORK_NOT_AGAIN);
    }
}

static void turn_loop(void)
{
    uv_run(uv_default_loop(), UV_RUN_NOWAIT);
}

TEST(work_that_is_put_off_runs_one_key_at_a_time_unless_it_changes)
{
    CLEANUP(bench) struct bench bench = {0};

    bench_start(&bench, 8);
    for (const char *const *key = (const char *[]){"a/1", "a/2", "b/1", NULL}; *key; key++)
        workqueue_add(bench.queue, *key);
    ck_assert_uint_eq(settle(&bench), 3);
    for (size_t i = 0; i < 3; i++) {
        ck_assert(!work_was_put_off(bench.started[i]));
        work_put_off(bench.started[i]);
    }

    turn_loop();
    ck_assert_uint_eq(bench.start_count, 4);
    ck_assert_str_eq(work_key(bench.started[3]), "a/1");
    ck_assert(work_was_put_off(bench.started[3]));

    workqueue_add(bench.queue, "a/2");
    ck_assert_uint_eq(settle(&bench), 6);
    for (size_t i = 4; i < 6; i++)
        ck_assert(work_was_put_off(bench.started[i]) == (work_key(bench.started[i])[0] == 'b'));
}

TEST(work_that_is_put_off_slows_down_in_a_busy_queue_but_does_not_starve)
{
    CLEANUP(bench) struct bench bench = {0};

    bench_start(&bench, 8);
    for (const char *const *key = (const char *[]){"a", "b", "c", "d", "e", NULL}; *key; key++)
        workqueue_add(bench.queue, *key);
    ck_assert_uint_eq(settle(&bench), 5);

    uint64_t began = uv_now(uv_default_loop());
    work_put_off(bench.started[0]);
    work_put_off(bench.started[1]);
    while (bench.start_count < 7)
        uv_run(uv_default_loop(), UV_RUN_ONCE);
    ck_assert_uint_ge(uv_now(uv_default_loop()) - began, 1000);
}

static const struct {
    struct kube_load load;
    int64_t pause_ms;
} loads[] = {
    {{1, 5000}, 0}, {{7, 5000}, 0}, {{16, 5}, 0}, {{16, 80}, 10}, {{8, 5000}, 20},
};

TABLE_TEST(the_loop_pauses_only_while_many_slow_requests_are_open, loads)
{
    ck_assert_int_eq(kube_batching_pause_ms(loads[_i].load), loads[_i].pause_ms);
}
