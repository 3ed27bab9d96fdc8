#include "kube/event_log.h"
#include "support.h"

#define SECOND_US INT64_C(1000000)
#define START_US (1767323045 * SECOND_US)

static json_object *record(struct event_log *log, const char *message, int64_t after_seconds)
{
    static const struct kube_resource resource = {"v1", "Node", "nodes"};
    static const struct kube_object subject = {.name = "node1", .uid = "u"};
    const struct kube_event event = {&resource, &subject, true, "Reason", message};

    return keep(event_log_record(log, &event, "test", START_US + after_seconds * SECOND_US));
}

TEST(a_repeat_raises_the_count)
{
    CLEANUP(event_log) struct event_log log = {0};
    json_object *first = record(&log, "same", 0);
    json_object *other = record(&log, "other", 0);
    json_object *repeat = record(&log, "same", 5);

    ck_assert_str_eq(jget_str(first, "metadata.namespace"), "default");
    ck_assert_str_ne(jget_str(other, "metadata.name"), jget_str(first, "metadata.name"));
    ck_assert_str_eq(jget_str(repeat, "metadata.name"), jget_str(first, "metadata.name"));
    ck_assert_int_eq(jget_int(repeat, "count"), 2);
    ck_assert_str_eq(jget_str(repeat, "firstTimestamp"), "2026-01-02T03:04:05Z");
    ck_assert_str_eq(jget_str(repeat, "lastTimestamp"), "2026-01-02T03:04:10Z");
}

TEST(similar_messages_are_combined_from_the_tenth)
{
    CLEANUP(event_log) struct event_log log = {0};

    for (int i = 1; i < 10; i++) {
        const char *message = arena_printf(&test_arena, "%d", i);
        ck_assert_str_eq(jget_str(record(&log, message, i), "message"), message);
    }
    ck_assert_str_eq(jget_str(record(&log, "10", 10), "message"),
                     "(combined from similar events): 10");
    ck_assert_int_eq(jget_int(record(&log, "11", 11), "count"), 2);
    ck_assert_str_eq(jget_str(record(&log, "later", 1000), "message"), "later");
}

TEST(a_noisy_subject_is_throttled)
{
    CLEANUP(event_log) struct event_log log = {0};

    for (int i = 0; i < 25; i++)
        ck_assert_ptr_nonnull(record(&log, "noise", 0));
    ck_assert_ptr_null(record(&log, "noise", 299));
    ck_assert_ptr_nonnull(record(&log, "noise", 301));
    ck_assert_ptr_null(record(&log, "noise", 302));
}
