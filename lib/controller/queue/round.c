#include "controller/queue/round.h"

#include "base/text.h"
#include "controller/queue/plan.h"

struct queue_round *queue_round_new(struct cluster *cluster, struct matcher *matcher,
                                    struct shortlist *shortlist, bool is_short, int64_t now)
{
    struct queue_round *round = NEW(struct queue_round);

    round->cluster = cluster;
    round->matcher = matcher;
    round->shortlist = shortlist;
    round->is_short = is_short;
    if (!is_short)
        shortlist->is_outdated = false;
    queue_snapshot_take(&round->snapshot, cluster, matcher, is_short ? shortlist : NULL, now);
    return round;
}

void queue_round_free(struct queue_round *round)
{
    if (round)
        queue_snapshot_cleanup(&round->snapshot);
    free(round);
}

static bool turn_equal(struct turn a, struct turn b)
{
    return a.kind == b.kind && text_equal(a.migration.uid, b.migration.uid) &&
           text_equal(a.migration.node, b.migration.node) && text_equal(a.node, b.node) &&
           text_equal(a.vm_name, b.vm_name) && text_equal(a.nominated_node, b.nominated_node) &&
           text_equal(a.confinement, b.confinement) && a.awaits_new_node == b.awaits_new_node &&
           text_equal(a.saving.node, b.saving.node) && a.saving.since == b.saving.since &&
           text_equal(a.saved_for_other, b.saved_for_other) && a.position == b.position;
}

static const struct turn_record *last_turn(const struct queue_round *round,
                                           const struct queued_claim *queued)
{
    const struct turn_record *record = kube_cache_get(round->cluster->turns, queued->place.key);

    return record && text_equal(record->meta.uid, queued->uid) ? record : NULL;
}

static void put_turn(struct queue_round *round, const struct queued_claim *queued, struct turn turn,
                     int64_t has_room_since)
{
    struct turn_record *record = (struct turn_record *)kube_object_new(NULL, sizeof(*record));
    struct arena *arena = &record->meta.arena;

    record->meta.key = arena_strdup(arena, queued->place.key);
    record->meta.uid = arena_strdup(arena, queued->uid);
    record->turn = turn;
    record->turn.node = arena_strdup(arena, turn.node);
    record->turn.vm_name = arena_strdup(arena, turn.vm_name);
    record->turn.nominated_node = arena_strdup(arena, turn.nominated_node);
    record->turn.confinement = arena_strdup(arena, turn.confinement);
    record->turn.migration.uid = arena_strdup(arena, turn.migration.uid);
    record->turn.migration.node = arena_strdup(arena, turn.migration.node);
    record->turn.saving.node = arena_strdup(arena, turn.saving.node);
    record->turn.saved_for_other = arena_strdup(arena, turn.saved_for_other);
    record->has_room_since = has_room_since;
    kube_cache_put(round->cluster->turns, &record->meta);
}

void queue_round_mark_undecided(struct queue_round *round)
{
    MAP_FOREACH(entry, &round->snapshot.claims) {
        if (!last_turn(round, entry->value))
            put_turn(round, entry->value, (struct turn){TURN_UNDECIDED}, 0);
    }
}

/* An unchanged turn is not stored again, because storing it queues its claim. */
static void store_turn(struct queue_round *round, const struct queued_claim *queued)
{
    const struct turn_record *last = last_turn(round, queued);
    int64_t now = round->snapshot.now;
    int64_t has_room_since = 0;

    if (last && queued->turn.kind == TURN_UNDECIDED)
        return;
    if (queued->turn.kind == TURN_GO)
        has_room_since = last && last->has_room_since ? last->has_room_since : now;
    if (has_room_since + STALL_SECONDS > now)
        queue_snapshot_look_again(&round->snapshot, has_room_since + STALL_SECONDS);
    if (!last || !turn_equal(last->turn, queued->turn))
        put_turn(round, queued, queued->turn, has_room_since);
}

/* Each claim of a long queue has times of its own, and most of them would change no turn. */
static void note_times(struct queue_round *round, const struct queued_claim *queued)
{
    if (queued->waits_long_at && queued->supply->hides_claim)
        queue_snapshot_look_again(&round->snapshot, queued->waits_long_at);
    if (queued->may_save_up_at && !queued->follows_its_sort)
        queue_snapshot_look_again(&round->snapshot, queued->may_save_up_at);
}

/* `keys` are those of the claims that may have had a turn. */
static void remove_other_turns(struct queue_round *round, const struct map *keys)
{
    MAP_FOREACH(entry, keys) {
        const struct turn_record *record = kube_cache_get(round->cluster->turns, entry->key);

        if (record && !map_get(&round->snapshot.claims, record->meta.uid))
            kube_cache_remove(round->cluster->turns, record->meta.key);
    }
}

static void store_whole_plan(struct queue_round *round)
{
    MAP_FOREACH(entry, &round->snapshot.claims) {
        store_turn(round, entry->value);
        note_times(round, entry->value);
    }
    remove_other_turns(round, kube_cache_all(round->cluster->turns));
    shortlist_make(round->shortlist, &round->snapshot.queue, &round->snapshot.claims);
}

static void store_short_plan(struct queue_round *round)
{
    MAP_FOREACH(entry, &round->snapshot.claims) {
        const struct queued_claim *queued = entry->value;

        if (queued->is_skipped)
            continue;
        store_turn(round, queued);
        note_times(round, queued);
        shortlist_add(round->shortlist, queued->place.key);
    }
    remove_other_turns(round, &round->shortlist->claims);
}

bool queue_round_advance(struct queue_round *round, int64_t *steps)
{
    const int64_t steps_for_all_claims = STEPS_PER_CLAIM * (int64_t)round->snapshot.claims.len;
    const int64_t steps_at_start = *steps;

    if (!round->has_paid_for_snapshot)
        *steps -= steps_for_all_claims;
    round->has_paid_for_snapshot = true;
    if (!matcher_work(round->matcher, steps) || !queue_plan(&round->snapshot.queue, steps))
        return false;

    /* All turns are stored at once, so that no reconcile acts on parts of two plans. A long queue
     * gets a turn of the loop for that. */
    if (*steps < steps_at_start && *steps < steps_for_all_claims)
        return false;
    *steps -= steps_for_all_claims;
    if (!round->is_short)
        store_whole_plan(round);
    else if (shortlist_confirms(round->shortlist, &round->snapshot.queue))
        store_short_plan(round);
    else
        round->shortlist->is_outdated = true;
    return true;
}
