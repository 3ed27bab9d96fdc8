/* Puts a VM's state into its phase and conditions, in the user's terms. Pure.
 * Each function completes `status` and returns the decision to store it. */
#pragma once

#include "controller/vm_decide.h"

/* `seen->pod` is the current run. */
struct vm_decision vm_report_run(const struct vm_observed *seen, struct vm_status status,
                                 struct arena *arena);

/* There is no run: none is wanted, the next one is not due, or it is due and cannot begin. */
struct vm_decision vm_report_stopped(const struct vm_observed *seen, struct vm_status status,
                                     struct arena *arena);
struct vm_decision vm_report_backoff(const struct vm_observed *seen, struct vm_status status,
                                     struct arena *arena);
struct vm_decision vm_report_pending(const struct vm_observed *seen, struct vm_status status,
                                     struct arena *arena);
