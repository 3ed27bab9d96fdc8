#include "controller/line_keeper.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/timer.h"
#include "controller/survey.h"
#include "controller/watches.h"

enum {
    SHORTEST_PAUSE_MS = 20,
    PAUSE_PER_PLAN = 10, /* A long line takes at most about a tenth of the loop's time. */
    STALL_SECONDS = 30,  /* After that, room that a claim cannot use is no longer kept for it. */
};

struct kept_turn {
    struct turn turn;
    const char *claim_key;
    int64_t has_room_since;
};

struct plan_record {
    struct arena arena; /* Owns the turns. */
    struct map turns;   /* By the claim's UID. */
};

struct line_keeper {
    struct controller *controller;
    struct plan_record current;
    struct timer *after_change;
    struct timer *by_clock;
    int64_t pause_ms;
};

static void plan_record_cleanup(struct plan_record *record)
{
    map_cleanup(&record->turns);
    arena_cleanup(&record->arena);
}

static void plan_when_due(void *userdata)
{
    line_keeper_plan_now(userdata);
}

struct line_keeper *line_keeper_new(struct controller *controller)
{
    struct line_keeper *keeper = NEW(struct line_keeper);
    uv_loop_t *loop = kube_client_loop(controller->client);

    keeper->controller = controller;
    keeper->after_change = timer_new(loop, plan_when_due, keeper);
    keeper->by_clock = timer_new(loop, plan_when_due, keeper);
    return keeper;
}

void line_keeper_free(struct line_keeper *keeper)
{
    timer_free(keeper->after_change);
    timer_free(keeper->by_clock);
    plan_record_cleanup(&keeper->current);
    free(keeper);
}

/* The survey marks each seeker that the scheduler has refused; most have not been for long. */
static void excuse_brief_stalls(const struct line_keeper *keeper, struct survey *survey,
                                int64_t now)
{
    MAP_FOREACH(entry, &survey->seekers) {
        struct seeker *seeker = entry->value;
        const struct kept_turn *last = map_get(&keeper->current.turns, entry->key);
        int64_t stalls_at = last && last->has_room_since ? last->has_room_since + STALL_SECONDS : 0;

        seeker->stalled &= stalls_at && now >= stalls_at;
    }
}

static struct kept_turn *keep_turn(const struct seeker *seeker, const struct kept_turn *last,
                                   int64_t now, struct arena *arena)
{
    struct kept_turn *kept = ARENA_NEW(arena, struct kept_turn);

    kept->turn = (struct turn){seeker->turn.kind, arena_strdup(arena, seeker->turn.node),
                               arena_strdup(arena, seeker->turn.vm_name)};
    kept->claim_key = arena_strdup(arena, seeker->claim->meta.key);
    if (seeker->turn.kind == TURN_GO)
        kept->has_room_since = last && last->has_room_since ? last->has_room_since : now;
    return kept;
}

static void queue_changed(struct controller *controller, const struct map *turns,
                          const struct map *others)
{
    MAP_FOREACH(entry, turns) {
        const struct kept_turn *a = entry->value;
        const struct kept_turn *b = map_get(others, entry->key);

        if (!b || a->turn.kind != b->turn.kind || !text_equal(a->turn.node, b->turn.node) ||
            !text_equal(a->turn.vm_name, b->turn.vm_name))
            kind_enqueue(&controller->claims, a->claim_key);
    }
}

static void keep_turns(struct line_keeper *keeper, struct survey *survey, int64_t now)
{
    CLEANUP(plan_record) struct plan_record last = keeper->current;

    keeper->current = (struct plan_record){0};
    MAP_FOREACH(entry, &survey->seekers) {
        struct kept_turn *kept =
            keep_turn(entry->value, map_get(&last.turns, entry->key), now, &keeper->current.arena);

        map_put(&keeper->current.turns, entry->key, kept);
        if (kept->has_room_since + STALL_SECONDS > now)
            survey_look_again(survey, kept->has_room_since + STALL_SECONDS);
    }
    queue_changed(keeper->controller, &keeper->current.turns, &last.turns);
    queue_changed(keeper->controller, &last.turns, &keeper->current.turns);
}

void line_keeper_plan_now(struct line_keeper *keeper)
{
    CLEANUP(survey) struct survey survey = {0};
    int64_t began_ms = clock_monotonic_ms();
    int64_t now = clock_wall_seconds();

    timer_stop(keeper->after_change);
    timer_stop(keeper->by_clock);
    if (!keeper->controller->active)
        return;

    survey_take(&survey, keeper->controller, now);
    excuse_brief_stalls(keeper, &survey, now);
    line_plan(&survey.market);
    keep_turns(keeper, &survey, now);

    keeper->pause_ms = (clock_monotonic_ms() - began_ms) * PAUSE_PER_PLAN;
    if (survey.look_again_at)
        timer_start(keeper->by_clock, (survey.look_again_at - now) * SECOND_MS);
}

void line_keeper_plan_soon(struct line_keeper *keeper)
{
    if (keeper->controller->active && !timer_running(keeper->after_change))
        timer_start(keeper->after_change, MAX(keeper->pause_ms, SHORTEST_PAUSE_MS));
}

struct turn line_keeper_turn(const struct line_keeper *keeper, const struct gpu_claim *claim)
{
    const struct kept_turn *kept = map_get(&keeper->current.turns, claim->meta.uid);

    return kept ? kept->turn : (struct turn){0};
}
