/* Plans the line from the caches whenever they have changed, and remembers each claim's turn. */
#pragma once

#include "controller/line.h"
#include "controller/state.h"

/* Borrows `controller`. The caller owns the result. */
struct line_keeper *line_keeper_new(struct controller *controller);
void line_keeper_free(struct line_keeper *keeper);

/* Both queue each claim whose turn changes. Many calls of the second lead to one plan. */
void line_keeper_plan_now(struct line_keeper *keeper);
void line_keeper_plan_soon(struct line_keeper *keeper);

/* Borrowed until the loop's next turn. */
struct turn line_keeper_turn(const struct line_keeper *keeper, const struct gpu_claim *claim);
