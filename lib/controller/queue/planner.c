#include "controller/queue/planner.h"

#include "base/clock.h"
#include "base/deferred.h"
#include "base/timer.h"
#include "cluster/changes.h"
#include "controller/queue/backlog.h"
#include "controller/queue/pace.h"
#include "controller/queue/round.h"
#include "controller/queue/watches.h"

enum {
    STEPS_PER_TURN = 250000 /* A few milliseconds. */
};

struct queue_planner {
    struct cluster *cluster;
    struct matcher *matcher;
    struct timer *after_change;
    struct timer *by_clock;
    struct deferred *next_turn;
    bool active;

    struct backlog backlog;
    struct shortlist shortlist;
    struct pace pace;
    int64_t whole_plan_expires_at; /* When the last one would differ though nothing changed. */

    struct queue_round *round; /* NULL between rounds. */
    struct round_cost cost;
};

static void schedule_round(struct queue_planner *planner)
{
    int64_t at = pace_next_round_at(&planner->pace, shortlist_is_usable(&planner->shortlist));

    if (!planner->round && at != PACE_NEVER)
        timer_start(planner->after_change, at - clock_monotonic_ms());
}

static void schedule_by_clock(struct queue_planner *planner, struct queue_round *round)
{
    struct queue_snapshot *snapshot = &round->snapshot;

    if (!round->is_short)
        planner->whole_plan_expires_at = snapshot->look_again_at;
    else if (planner->whole_plan_expires_at)
        queue_snapshot_look_again(snapshot, planner->whole_plan_expires_at);
    if (snapshot->look_again_at)
        timer_start(planner->by_clock,
                    (snapshot->look_again_at - clock_wall_seconds()) * SECOND_MS);
}

static void end_round(struct queue_planner *planner)
{
    struct queue_round *round = STEAL(planner->round);
    const struct queue_snapshot *snapshot = &round->snapshot;
    struct pace *pace = &planner->pace;

    /* Room that no planned claim has taken may suit one that has joined the queue meanwhile. */
    bool has_eased = backlog_update(&planner->backlog, &snapshot->queue, &snapshot->supplies);
    bool is_incomplete = (has_eased && pace->wants_whole_plan) ||
                         (round->is_short && planner->shortlist.is_outdated) ||
                         matcher_is_behind(planner->matcher);

    planner->shortlist.is_outdated |= is_incomplete;
    pace->is_urgent |= is_incomplete;
    pace_end_round(pace, round->is_short, planner->cost, clock_monotonic_ms());
    schedule_by_clock(planner, round);
    queue_round_free(round);
    schedule_round(planner);
}

static void begin_round(struct queue_planner *planner)
{
    bool is_short = pace_begin_round(&planner->pace, shortlist_is_usable(&planner->shortlist),
                                     clock_monotonic_ms());

    timer_stop(planner->after_change);
    timer_stop(planner->by_clock);
    planner->cost = (struct round_cost){0};
    planner->round = queue_round_new(planner->cluster, planner->matcher, &planner->shortlist,
                                     is_short, clock_wall_seconds());
}

static void plan(void *userdata)
{
    struct queue_planner *planner = userdata;
    int64_t began_ms = clock_monotonic_ms();
    int64_t steps = STEPS_PER_TURN;

    if (!planner->round)
        begin_round(planner);

    bool is_done = queue_round_advance(planner->round, &steps);
    int64_t turn_ms = clock_monotonic_ms() - began_ms;

    planner->cost.longest_turn = MAX(planner->cost.longest_turn, turn_ms);
    planner->cost.total += turn_ms;
    if (is_done)
        end_round(planner);
    else
        deferred_schedule(planner->next_turn);
}

static void plan_all(void *userdata)
{
    struct queue_planner *planner = userdata;

    planner->shortlist.is_outdated = true;
    plan(planner);
}

static void take_in(struct queue_planner *planner, const struct kube_kind *kind,
                    const struct kube_change *change)
{
    enum plan_need need = backlog_judge(&planner->backlog, planner->cluster, kind, change);

    if (need == PLAN_NOT_NEEDED)
        return;
    planner->pace.is_urgent |= need == PLAN_NEEDED_NOW;
    planner->pace.wants_whole_plan |= need == PLAN_CAN_WAIT;
    shortlist_note(&planner->shortlist, planner->cluster, kind, change, need == PLAN_CAN_WAIT);
    schedule_round(planner);
}

static void note_watched(const char *key, int64_t delay_ms, void *is_watched)
{
    (void)key;
    (void)delay_ms;
    *(bool *)is_watched = true;
}

static void on_change(const struct kube_kind *kind, const struct kube_change *change,
                      void *userdata)
{
    struct queue_planner *planner = userdata;
    bool is_watched = false;
    const struct kube_keys keys = {.add = note_watched, .userdata = &is_watched};

    if ((kind == &pod_kind && pod_group_moved(change)) ||
        (kind == &node_kind && node_traits_changed(change)))
        matcher_note_group_change(planner->matcher);
    if (planner->active)
        kube_watch_table_map(queue_watches, kind, change, keys, planner->cluster);
    if (is_watched)
        take_in(planner, kind, change);
}

struct queue_planner *queue_planner_new(uv_loop_t *loop, struct kube_caches *caches,
                                        struct cluster *cluster)
{
    struct queue_planner *planner = NEW(struct queue_planner);

    planner->cluster = cluster;
    planner->matcher = matcher_new(cluster);
    planner->after_change = timer_new(loop, plan, planner);
    planner->by_clock = timer_new(loop, plan_all, planner);
    planner->next_turn = deferred_new(loop, plan, planner);
    kube_caches_listen(caches, on_change, planner);
    return planner;
}

void queue_planner_free(struct queue_planner *planner)
{
    timer_free(planner->after_change);
    timer_free(planner->by_clock);
    deferred_free(planner->next_turn);
    queue_round_free(planner->round);
    matcher_free(planner->matcher);
    backlog_cleanup(&planner->backlog);
    shortlist_cleanup(&planner->shortlist);
    free(planner);
}

void queue_planner_set_active(struct queue_planner *planner, bool active)
{
    planner->active = active;
    timer_stop(planner->after_change);
    timer_stop(planner->by_clock);
    deferred_cancel(planner->next_turn);
    queue_round_free(STEAL(planner->round));
    if (!active)
        return;

    plan_all(planner);
    if (planner->round)
        queue_round_mark_undecided(planner->round);
}
