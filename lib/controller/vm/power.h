/* Turns status.powerAction into the state that it asks for. Pure. */
#pragma once

#include "cluster/vm_record.h"
#include "plan/control.h"

/* Clears any action but a PowerOn that is still of use, and records what follows from it. Returns
 * why the action does nothing, or NULL. */
const char *vm_take_power_action(const struct vm_record *vm, int64_t now, struct vm_status *status);

/* What the launcher is to be told. */
struct control vm_control(const struct vm_status *status);
