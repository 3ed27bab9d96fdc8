#include "kube/feed.h"
#include "support.h"

static struct buffer changes;

static bool decode(json_object *json, struct kube_object *record)
{
    (void)record;
    return !jget_bool(json, "unwanted");
}

static void index_by_uid(const struct kube_object *record, struct string_list *values)
{
    string_list_add(values, record->uid);
}

static void on_change(const struct kube_change *change, void *userdata)
{
    const struct kube_object *object = change->latest;
    const char *verb = change->before ? "update" : "add";

    (void)userdata;
    if (!change->after)
        verb = change->source == KUBE_CHANGE_LISTED ? "tombstone" : "delete";
    buffer_separate(&changes, ", ");
    buffer_printf(&changes, "%s %s@%s", verb, object->name, object->resource_version);
}

static const struct kube_cache_type type = {
    sizeof(struct kube_object), decode, {index_by_uid}, on_change, NULL};

static void cache_cleanup(struct kube_cache **cache)
{
    kube_cache_free(*cache);
}

static const char *take_changes(void)
{
    CLEANUP(heap) char *text = buffer_take(&changes);

    return arena_strdup(&test_arena, text);
}

static json_object *object(const char *name, const char *uid, int version)
{
    return yaml(arena_printf(&test_arena, "metadata: {name: %s, uid: %s, resourceVersion: '%d'}",
                             name, uid, version));
}

/* Holds a@5, and stands at 10. */
static struct kube_cache *synced_cache(void)
{
    struct kube_cache *cache = kube_cache_new(&type, NULL);

    kube_cache_begin_list(cache);
    kube_cache_add_listed(cache, object("a", "u1", 5));
    kube_cache_commit_list(cache, "10");
    ck_assert_str_eq(take_changes(), "add a@5");
    return cache;
}

TEST(a_list_shows_only_when_complete)
{
    CLEANUP(cache) struct kube_cache *cache = synced_cache();

    kube_cache_begin_list(cache);
    kube_cache_add_listed(cache, object("abandoned", "u2", 11));
    ck_assert_str_eq(take_changes(), "");

    kube_cache_begin_list(cache);
    kube_cache_add_listed(cache, object("b", "u3", 12));
    kube_cache_commit_list(cache, "20");
    ck_assert_str_eq(take_changes(), "tombstone a@5, add b@12");
    ck_assert_ptr_null(kube_cache_by_index(cache, 0, "u1"));
    ck_assert_ptr_nonnull(map_get(kube_cache_by_index(cache, 0, "u3"), "b"));
}

TEST(a_new_uid_is_a_deletion_and_an_addition)
{
    CLEANUP(cache) struct kube_cache *cache = synced_cache();

    kube_cache_begin_list(cache);
    kube_cache_add_listed(cache, object("a", "u2", 15));
    kube_cache_commit_list(cache, "20");
    ck_assert_str_eq(take_changes(), "tombstone a@5, add a@15");
}

TEST(every_event_advances_the_position)
{
    CLEANUP(cache) struct kube_cache *cache = synced_cache();

    kube_cache_apply_event(cache, "BOOKMARK", yaml("metadata: {resourceVersion: '11'}"));
    ck_assert_str_eq(kube_cache_position(cache), "11");
    kube_cache_apply_event(cache, "DELETED", object("a", "u1", 12));
    ck_assert_str_eq(kube_cache_position(cache), "12");
    ck_assert_str_eq(take_changes(), "delete a@12");
    ck_assert_uint_eq(kube_cache_all(cache)->len, 0);
}

TEST(an_object_that_is_no_longer_wanted_leaves)
{
    CLEANUP(cache) struct kube_cache *cache = synced_cache();
    json_object *unwanted = object("a", "u1", 11);

    jset(unwanted, "unwanted", jbool(true));
    kube_cache_apply_event(cache, "MODIFIED", unwanted);
    ck_assert_str_eq(take_changes(), "delete a@5");
}

TEST(a_lagging_watch_does_not_undo_a_write)
{
    CLEANUP(cache) struct kube_cache *cache = synced_cache();

    ck_assert(kube_cache_absorb(cache, object("a", "u2", 100)));
    ck_assert_str_eq(take_changes(), "tombstone a@5, add a@100");

    kube_cache_apply_event(cache, "MODIFIED", object("a", "u1", 11));
    kube_cache_apply_event(cache, "DELETED", object("a", "u1", 99));
    kube_cache_apply_event(cache, "ADDED", object("a", "u2", 100));
    ck_assert_str_eq(take_changes(), "");

    kube_cache_apply_event(cache, "MODIFIED", object("a", "u2", 101));
    ck_assert_str_eq(take_changes(), "update a@101");
}

TEST(a_slow_reply_does_not_bring_back_the_deleted)
{
    CLEANUP(cache) struct kube_cache *cache = synced_cache();

    kube_cache_apply_event(cache, "DELETED", object("a", "u1", 12));
    ck_assert(!kube_cache_absorb(cache, object("a", "u1", 11)));
    ck_assert_str_eq(take_changes(), "delete a@12");
}

TEST(only_a_write_made_during_a_list_outranks_it)
{
    CLEANUP(cache) struct kube_cache *cache = synced_cache();

    kube_cache_begin_list(cache);
    kube_cache_add_listed(cache, object("a", "u1", 5));
    kube_cache_absorb(cache, object("b", "u2", 30));
    kube_cache_commit_list(cache, "20");
    ck_assert_str_eq(take_changes(), "add b@30");

    /* As after a restore from a backup. */
    kube_cache_begin_list(cache);
    kube_cache_add_listed(cache, object("a", "u1", 3));
    kube_cache_commit_list(cache, "4");
    ck_assert_str_eq(take_changes(), "tombstone b@30, update a@3");
}

static struct slice text_of(json_object *json)
{
    return (struct slice){json_text(json), strlen(json_text(json))};
}

/* It would leave the cache if it were decoded. */
static json_object *echo_of(const char *name, const char *uid, int version)
{
    json_object *json = object(name, uid, version);

    jset(json, "unwanted", jbool(true));
    return json;
}

TEST(what_the_cache_has_is_not_decoded_again)
{
    CLEANUP(cache) struct kube_cache *cache = synced_cache();
    json_object *echo = json_object_get(echo_of("b", "u2", 11));
    json_object *event = keep(JOBJ({"type", jstr("ADDED")}, {"object", echo}));
    struct error err;

    ck_assert(kube_feed_reply(cache, text_of(object("b", "u2", 11))));
    ck_assert_int_eq(kube_feed_event(cache, text_of(event), &err), WATCH_GOES_ON);
    ck_assert_str_eq(kube_cache_position(cache), "11");
    ck_assert_str_eq(take_changes(), "add b@11");

    kube_cache_begin_list(cache);
    ck_assert_int_eq(kube_feed_listed(cache, text_of(echo_of("a", "u1", 5)), &err), 0);
    kube_cache_commit_list(cache, "20");
    ck_assert_str_eq(take_changes(), "tombstone b@11");

    /* What an abandoned list has shown does not count for the next. */
    kube_cache_begin_list(cache);
    kube_feed_listed(cache, text_of(object("a", "u1", 5)), &err);
    kube_cache_begin_list(cache);
    kube_cache_commit_list(cache, "30");
    ck_assert_str_eq(take_changes(), "tombstone a@5");
}
