/* Describes a VM's state to its user, as a phase and conditions. It decides nothing. Pure. */
#pragma once

#include "controller/vm/observed.h"

/* Borrows from the arguments of the function that made it. */
struct vm_report {
    struct vm_status status; /* The given status, with the description. */
    bool is_warning;         /* Whether a change of Ready is bad news. */
    int64_t expires_at;      /* When the description goes out of date by itself, or 0. */
};

/* `seen->pod` is the current run. */
struct vm_report vm_report_run(const struct vm_observed *seen, struct vm_status status,
                               struct arena *arena);

/* There is no run: none is wanted, the next one is not due, or it is due and cannot begin. */
struct vm_report vm_report_stopped(const struct vm_observed *seen, struct vm_status status,
                                   struct arena *arena);
struct vm_report vm_report_backoff(const struct vm_observed *seen, struct vm_status status,
                                   struct arena *arena);
struct vm_report vm_report_pending(const struct vm_observed *seen, struct vm_status status,
                                   struct arena *arena);

/* Whether the change only says that a start is slow, with no fault to name. Starts are slowest when
 * the API server is busiest, so such a write can wait. */
bool vm_is_slow_start_notice(const struct vm_status *before, const struct vm_status *after);
