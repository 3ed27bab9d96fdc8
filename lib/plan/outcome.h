/* How a run ended: the launcher's termination message. Like the plan, it only gains fields. */
#pragma once

#include "base/fields.h"

/* The guest powered itself off, unasked. */
#define OUTCOME_GUEST_SHUTDOWN "GuestShutdown"
/* The pod was told to end, and the guest obeyed or had not started. */
#define OUTCOME_TERMINATED "Terminated"
/* The pod was told to end, and the grace period ran out. */
#define OUTCOME_SHUTDOWN_TIMEOUT "ShutdownTimeout"
/* The power was cut on request. */
#define OUTCOME_POWERED_OFF "PoweredOff"
/* Written in advance, so that it stands if the launcher gets no last word. */
#define OUTCOME_KILLED "LauncherKilled"

/* The faults of a device, which are likely to come again on the same node. */
#define OUTCOME_DEVICE_UNAVAILABLE "DeviceUnavailable"
#define OUTCOME_GROUP_NOT_VIABLE "IOMMUGroupNotViable"
#define OUTCOME_DEVICE_BUSY "DeviceBusy"
#define OUTCOME_DEVICE_FAILED "DeviceFailed"

struct outcome {
    const char *reason;
    const char *message;
    bool booted;
};

/* The caller owns the result. */
json_object *outcome_encode(const struct outcome *outcome);

/* False if `text` is NULL or not an outcome. Otherwise `*ret` borrows from `arena`. */
bool outcome_decode(const char *text, struct outcome *ret, struct arena *arena);
