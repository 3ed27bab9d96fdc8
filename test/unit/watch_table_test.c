/* The roles of a watch table, on made-up kinds. Davit's own tables are in watches_test.c. */
#include "kube/watch_table.h"

#include "support.h"

static const struct kube_kind parent_kind = {&(const struct kube_resource){"v1", "Parent", "ps"}};
static const struct kube_kind global_kind = {&(const struct kube_resource){"v1", "Parent", "ps"},
                                             .cluster_scoped = true};
static const struct kube_kind child_kind = {&(const struct kube_resource){"v1", "Child", "cs"}};
static const struct kube_kind other_kind = {&(const struct kube_resource){"v1", "Other", "os"}};

static void add_userdata(const struct kube_change *change, const struct kube_keys *keys,
                         const void *userdata)
{
    (void)change;
    kube_keys_add(keys, userdata);
}

static const struct kube_watch namespaced[] = {
    {KUBE_WATCHES, &other_kind, add_userdata, kube_generation_changed, .delay_ms = 7},
    {KUBE_FOR, &parent_kind},
    {KUBE_OWNS, &child_kind},
    {0},
};

static const struct kube_watch global[] = {
    {KUBE_FOR, &global_kind, .filter = kube_object_still_exists},
    {KUBE_OWNS, &child_kind},
    {0},
};

#define OWNED(kind, name) "ownerReferences: [{controller: true, kind: " kind ", name: " name "}]"

/* `before` and `after` are metadata, and NULL where the object does not exist. */
static const struct {
    const struct kube_watch *table;
    const struct kube_kind *kind;
    const char *before;
    const char *after;
    const char *keys;
} cases[] = {
    {namespaced, &parent_kind, NULL, "", "ns/x"},
    {namespaced, &parent_kind, "", NULL, "ns/x"},
    {global, &global_kind, "", NULL, ""},
    {namespaced, &child_kind, NULL, OWNED("Parent", "a"), "ns/a"},
    {namespaced, &child_kind, OWNED("Parent", "a"), NULL, "ns/a"},
    {namespaced, &child_kind, OWNED("Parent", "a"), OWNED("Parent", "b"), "ns/a ns/b"},
    {namespaced, &child_kind, NULL, OWNED("Stranger", "a"), ""},
    {namespaced, &child_kind, NULL, "ownerReferences: [{kind: Parent, name: a}]", ""},
    {global, &child_kind, NULL, OWNED("Parent", "a"), "a"},
    {namespaced, &other_kind, "generation: 1", "generation: 2", "mapped+7"},
    {namespaced, &other_kind, "generation: 1", "generation: 1", ""},
    {global, &other_kind, NULL, "", ""},
};

static const struct kube_object *object_with(const char *metadata)
{
    if (!metadata)
        return NULL;

    const char *text =
        arena_printf(&test_arena, "metadata: {namespace: ns, name: x, %s}", metadata);
    return record_of(yaml(text), sizeof(struct kube_object));
}

static void write_key(const char *key, int64_t delay_ms, void *text)
{
    buffer_separate(text, " ");
    buffer_printf(text, "%s", key);
    if (delay_ms > 0)
        buffer_printf(text, "+%d", (int)delay_ms);
}

TABLE_TEST(each_role_of_a_watch_finds_its_keys, cases)
{
    CLEANUP(buffer) struct buffer keys = {0};
    struct kube_change change = {object_with(cases[_i].before), object_with(cases[_i].after)};

    change.latest = change.after ? change.after : change.before;
    kube_watch_table_map(cases[_i].table, cases[_i].kind, &change,
                         (struct kube_keys){write_key, &keys}, "mapped");
    ck_assert_str_eq(buffer_text(&keys), cases[_i].keys);
}
