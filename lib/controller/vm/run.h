/* How a run ended, and whether and when the next one starts. Pure. */
#pragma once

#include "cluster/pod_record.h"
#include "cluster/vm_record.h"

enum {
    FIRST_RETRY_SECONDS = 5,
    LONGEST_RETRY_SECONDS = 300,
    STABLE_RUN_SECONDS = 600,
};

/* Whether a VM with no current run should get one, leaving back-off aside. */
bool vm_wants_run(enum run_policy policy, const struct vm_status *status);

/* Moves the current run in `status` to `last_run` and sets the time of the next try. `pod` is the
 * run's last known state, or NULL if it vanished unseen. `status` then borrows from the others. */
void vm_end_run(const struct vm_record *vm, const struct pod_record *pod, int64_t now,
                struct vm_status *status, struct arena *arena);
