#include "controller/queue/pace.h"

#include "base/memory.h"

enum {
    SHORTEST_PAUSE_MS = 20,
    PAUSE_PER_TURN = 10, /* A multiple of the round's longest turn. */
    LONGEST_PAUSE_MS = 500,
    LONG_PAUSE_PER_ROUND = 100, /* Before a whole plan that is not urgent. */
    LONGEST_LONG_PAUSE_MS = 5000,
};

int64_t pace_next_round_at(const struct pace *pace, bool can_be_short)
{
    int64_t at = pace->wants_whole_plan ? pace->whole_plan_at : PACE_NEVER;

    if (!pace->is_urgent)
        return at;
    return MIN(at, can_be_short ? pace->short_plan_at : pace->urgent_whole_plan_at);
}

bool pace_begin_round(struct pace *pace, bool can_be_short, int64_t now)
{
    bool whole_plan_is_due = pace->wants_whole_plan && now >= pace->whole_plan_at;
    bool is_short = can_be_short && pace->is_urgent && !whole_plan_is_due;

    /* The few short plans that hand one GPU on share the whole plan that follows them. */
    if (is_short && !pace->wants_whole_plan)
        pace->whole_plan_at = now + pace->long_pause;
    pace->wants_whole_plan = is_short;
    pace->is_urgent = false;
    return is_short;
}

static int64_t pause_within(int64_t pause, int64_t longest)
{
    return MIN(MAX(pause, SHORTEST_PAUSE_MS), longest);
}

void pace_end_round(struct pace *pace, bool was_short, struct round_cost cost, int64_t now)
{
    int64_t pause = pause_within(cost.longest_turn * PAUSE_PER_TURN, LONGEST_PAUSE_MS);

    if (was_short) {
        pace->short_plan_at = now + pause;
        return;
    }
    pace->long_pause = pause_within(cost.total * LONG_PAUSE_PER_ROUND, LONGEST_LONG_PAUSE_MS);
    pace->urgent_whole_plan_at = now + pause;
    pace->whole_plan_at = now + pace->long_pause;
}
