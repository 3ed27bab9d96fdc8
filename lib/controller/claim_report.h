/* Puts a claim's state into its status, in the user's terms. Pure.
 * Each report is the decision to store that status. */
#pragma once

#include "controller/claim_decide.h"

struct claim_decision claim_report(const struct claim_observed *seen, struct arena *arena);
struct claim_decision claim_report_released(const struct claim_observed *seen, struct arena *arena);

/* Whether its turn is to trade its hold for another, and it is free to. */
bool claim_is_to_move(const struct claim_observed *seen);

/* Keeps the earlier of two times; `at` may be 0. */
void claim_look_again(struct claim_decision *decision, int64_t at);
