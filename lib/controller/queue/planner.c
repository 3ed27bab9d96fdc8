#include "controller/queue/planner.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/timer.h"
#include "cluster/lookups.h"
#include "controller/queue/snapshot.h"
#include "controller/queue/watches.h"

enum {
    SHORTEST_PAUSE_MS = 20,
    PAUSE_PER_PLAN = 10, /* Planning a long queue takes at most a tenth of the loop's time. */
};

struct queue_planner {
    struct cluster *cluster;
    struct timer *after_change;
    struct timer *by_clock;
    int64_t pause_ms;
    bool active;
};

static bool turn_equal(struct turn a, struct turn b)
{
    return a.kind == b.kind && text_equal(a.node, b.node) && text_equal(a.vm_name, b.vm_name);
}

static struct turn_record *turn_record_new(const struct queued_claim *queued,
                                           int64_t has_room_since)
{
    struct turn_record *record = (struct turn_record *)kube_object_new(NULL, sizeof(*record));
    struct arena *arena = &record->meta.arena;

    record->meta.key = arena_strdup(arena, queued->claim->meta.key);
    record->meta.uid = arena_strdup(arena, queued->claim->meta.uid);
    record->turn.kind = queued->turn.kind;
    record->turn.node = arena_strdup(arena, queued->turn.node);
    record->turn.vm_name = arena_strdup(arena, queued->turn.vm_name);
    record->has_room_since = has_room_since;
    return record;
}

/* An unchanged turn is not stored again, because storing it queues its claim. */
static void store_turn(struct cluster *cluster, struct queue_snapshot *snapshot,
                       const struct queued_claim *queued, int64_t now)
{
    const struct turn_record *last = turn_of(cluster, queued->claim);
    int64_t has_room_since = 0;

    if (queued->turn.kind == TURN_GO)
        has_room_since = last && last->has_room_since ? last->has_room_since : now;
    if (has_room_since + STALL_SECONDS > now)
        queue_snapshot_look_again(snapshot, has_room_since + STALL_SECONDS);
    if (!last || !turn_equal(last->turn, queued->turn))
        kube_cache_put(cluster->turns, &turn_record_new(queued, has_room_since)->meta);
}

static void store_turns(struct cluster *cluster, struct queue_snapshot *snapshot, int64_t now)
{
    MAP_FOREACH(entry, &snapshot->claims)
        store_turn(cluster, snapshot, entry->value, now);

    MAP_FOREACH(entry, kube_cache_all(cluster->turns)) {
        const struct turn_record *record = entry->value;

        if (!map_get(&snapshot->claims, record->meta.uid))
            kube_cache_remove(cluster->turns, record->meta.key);
    }
}

static void plan(void *userdata)
{
    struct queue_planner *planner = userdata;
    CLEANUP(queue_snapshot) struct queue_snapshot snapshot = {0};
    int64_t began_ms = clock_monotonic_ms();
    int64_t now = clock_wall_seconds();

    timer_stop(planner->after_change);
    timer_stop(planner->by_clock);
    if (!planner->active)
        return;

    queue_snapshot_take(&snapshot, planner->cluster, now);
    queue_plan(&snapshot.queue);
    store_turns(planner->cluster, &snapshot, now);

    planner->pause_ms = (clock_monotonic_ms() - began_ms) * PAUSE_PER_PLAN;
    if (snapshot.look_again_at)
        timer_start(planner->by_clock, (snapshot.look_again_at - now) * SECOND_MS);
}

static void plan_soon(const char *key, int64_t delay_ms, void *userdata)
{
    struct queue_planner *planner = userdata;

    (void)key;
    (void)delay_ms;
    if (!timer_running(planner->after_change))
        timer_start(planner->after_change, MAX(planner->pause_ms, SHORTEST_PAUSE_MS));
}

static void on_change(const struct kube_kind *kind, const struct kube_change *change,
                      void *userdata)
{
    struct queue_planner *planner = userdata;
    const struct kube_keys keys = {.add = plan_soon, .userdata = planner};

    if (planner->active)
        kube_watch_table_map(queue_watches, kind, change, keys, planner->cluster);
}

struct queue_planner *queue_planner_new(uv_loop_t *loop, struct kube_caches *caches,
                                        struct cluster *cluster)
{
    struct queue_planner *planner = NEW(struct queue_planner);

    planner->cluster = cluster;
    planner->after_change = timer_new(loop, plan, planner);
    planner->by_clock = timer_new(loop, plan, planner);
    kube_caches_listen(caches, on_change, planner);
    return planner;
}

void queue_planner_free(struct queue_planner *planner)
{
    timer_free(planner->after_change);
    timer_free(planner->by_clock);
    free(planner);
}

void queue_planner_set_active(struct queue_planner *planner, bool active)
{
    planner->active = active;
    plan(planner);
}
