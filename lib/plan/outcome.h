/* How a run ended: the launcher's termination message. Like the plan, it only gains fields. */
#pragma once

#include "base/fields.h"

/* The guest powered itself off, unasked. */
#define OUTCOME_GUEST_SHUTDOWN "GuestShutdown"
/* The pod was told to end, and the guest obeyed or had not started. */
#define OUTCOME_TERMINATED "Terminated"
/* The pod was told to end, and the grace period ran out. */
#define OUTCOME_SHUTDOWN_TIMEOUT "ShutdownTimeout"
/* Written in advance, so that it stands if the launcher gets no last word. */
#define OUTCOME_KILLED "LauncherKilled"

struct outcome {
    const char *reason;
    const char *message;
    bool booted;
};

/* The caller owns the result. */
json_object *outcome_encode(const struct outcome *outcome);

/* False if `text` is NULL or not an outcome. Otherwise `*ret` borrows from `arena`. */
bool outcome_decode(const char *text, struct outcome *ret, struct arena *arena);
