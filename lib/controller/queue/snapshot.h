/* Gathers from the caches all that queue_plan() needs. */
#pragma once

#include "cluster/cluster.h"
#include "controller/queue/shortlist.h"

/* Room is kept this long for a claim whose holder the scheduler refuses. */
enum {
    STALL_SECONDS = 30
};

/* A snapshot copies what it needs from the caches, so it may outlive this turn of the loop. */
struct queue_snapshot {
    struct queue queue;
    struct map claims;     /* UID -> queued claim: those that wait, and the groups' members. */
    struct map supplies;   /* By the name of the class. */
    int64_t look_again_at; /* When the snapshot would differ though nothing changed; or 0. */
    int64_t now;

    /* Private. */
    const struct cluster *cluster;
    struct matcher *matcher;
    const struct shortlist *shortlist;
    struct map groups;
    struct arena arena;
};

/* `snapshot` starts zeroed. It begins a plan in `matcher`, and borrows that plan's answers.
 * Of the waiting claims it takes only those on `shortlist`, unless that is NULL. */
void queue_snapshot_take(struct queue_snapshot *snapshot, const struct cluster *cluster,
                         struct matcher *matcher, const struct shortlist *shortlist, int64_t now);
void queue_snapshot_cleanup(struct queue_snapshot *snapshot);

/* Keeps the earlier of `at` and `look_again_at`. */
void queue_snapshot_look_again(struct queue_snapshot *snapshot, int64_t at);
