#include "kube/condition.h"

#include "base/text.h"

static const char *const status_names[] = {"Unknown", "True", "False", NULL};

const struct field condition_fields[] = {
    {FIELD("type", STRING, struct condition, type), .required = true, .is_common = true},
    {FIELD("status", ENUM, struct condition, status), .names = status_names},
    {FIELD("reason", STRING, struct condition, reason), .is_common = true},
    {FIELD("message", STRING, struct condition, message), .is_common = true},
    {FIELD("lastTransitionTime", TIME, struct condition, changed_at)},
    {FIELD("observedGeneration", INT, struct condition, observed_generation)},
    {0},
};

const struct condition *conditions_find(struct conditions conditions, const char *type)
{
    for (size_t i = 0; i < conditions.len; i++) {
        if (text_equal(conditions.items[i].type, type))
            return &conditions.items[i];
    }
    return NULL;
}

struct conditions conditions_with(struct conditions conditions, struct condition update,
                                  struct arena *arena)
{
    const struct condition *before = conditions_find(conditions, update.type);
    size_t len = conditions.len + (before ? 0 : 1);
    struct condition *items = arena_alloc(arena, len, sizeof(*items));

    if (before && before->status == update.status)
        update.changed_at = before->changed_at;
    for (size_t i = 0; i < conditions.len; i++)
        items[i] = conditions.items[i];
    items[before ? (size_t)(before - conditions.items) : conditions.len] = update;
    return (struct conditions){items, len};
}

struct conditions conditions_without(struct conditions conditions, const char *type,
                                     struct arena *arena)
{
    struct condition *items = arena_alloc(arena, conditions.len, sizeof(*items));
    size_t len = 0;

    for (size_t i = 0; i < conditions.len; i++) {
        if (!text_equal(conditions.items[i].type, type))
            items[len++] = conditions.items[i];
    }
    return (struct conditions){items, len};
}
