/* Gathers from the caches all that queue_plan() needs. */
#pragma once

#include "cluster/cluster.h"
#include "controller/queue/plan.h"

/* Room is kept this long for a claim whose holder the scheduler refuses. */
enum {
    STALL_SECONDS = 30
};

/* A snapshot borrows from the caches, so it must not outlive this turn of the loop. */
struct queue_snapshot {
    struct queue queue;
    struct map claims;     /* UID -> queued claim: those that wait, and the groups' members. */
    int64_t look_again_at; /* When the snapshot would differ though nothing changed; or 0. */

    /* Private. */
    const struct cluster *cluster;
    struct map supplies;
    struct map groups;
    struct arena arena;
    json_object *kept;
    int64_t now;
};

/* `snapshot` starts zeroed. */
void queue_snapshot_take(struct queue_snapshot *snapshot, const struct cluster *cluster,
                         int64_t now);
void queue_snapshot_cleanup(struct queue_snapshot *snapshot);

/* Keeps the earlier of `at` and `look_again_at`. */
void queue_snapshot_look_again(struct queue_snapshot *snapshot, int64_t at);
