/* Decides when the queue planner begins its next round, and whether that is a short one. Pure.
 *
 * Each kind of round is followed by a pause that grows with what the round took. So however long
 * the queue is, planning takes only a share of the controller's time. Times are in milliseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A zeroed pace has nothing to do. */
struct pace {
    bool is_urgent;        /* A change since the last snapshot may let a claim have GPUs. */
    bool wants_whole_plan; /* Only a whole plan will bring the back of the queue up to date. */

    /* Private. */
    int64_t short_plan_at;
    int64_t urgent_whole_plan_at;
    int64_t whole_plan_at;
    int64_t long_pause;
};

struct round_cost {
    int64_t longest_turn;
    int64_t total;
};

#define PACE_NEVER INT64_MAX

int64_t pace_next_round_at(const struct pace *pace, bool can_be_short);

/* Returns true if the round that begins now is to be a short one. */
bool pace_begin_round(struct pace *pace, bool can_be_short, int64_t now);
void pace_end_round(struct pace *pace, bool was_short, struct round_cost cost, int64_t now);
