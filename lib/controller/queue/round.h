/* One round of the queue planner: take a snapshot, match rules with nodes, plan, and store the
 * turns in `cluster->turns`. A round may take many turns of the loop. */
#pragma once

#include "controller/queue/snapshot.h"

struct queue_round {
    struct queue_snapshot snapshot;
    bool is_short;

    /* Private. */
    struct cluster *cluster;
    struct matcher *matcher;
    struct shortlist *shortlist;
    bool has_paid_for_snapshot;
};

/* Borrows its arguments. A whole round replaces `shortlist`, and a short round needs a usable one.
 * The caller owns the result. */
struct queue_round *queue_round_new(struct cluster *cluster, struct matcher *matcher,
                                    struct shortlist *shortlist, bool is_short, int64_t now);

/* Consumes `round`, which may be NULL. */
void queue_round_free(struct queue_round *round);

/* Returns true once the turns are stored, and false if the steps ran out first. A short round
 * whose plan does not stand stores nothing, and marks the shortlist as outdated. */
bool queue_round_advance(struct queue_round *round, int64_t *steps);

/* Gives TURN_UNDECIDED to each claim of the round that has no turn yet. */
void queue_round_mark_undecided(struct queue_round *round);
