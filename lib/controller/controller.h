/* The reconcilers of all kinds, with their caches. Loop thread only. */
#pragma once

#include "kube/client.h"
#include "resolve/settings.h"

struct controller;

/* Starts filling the caches, and writes nothing until it is activated. `on_synced` runs once, when
 * every cache is complete. Borrows `client` and `userdata`. The caller owns the result. */
struct controller *controller_new(struct kube_client *client, const struct pod_settings *settings,
                                  void (*on_synced)(void *userdata), void *userdata);

bool controller_synced(const struct controller *controller);

/* Only once synced. Turning it off lets running passes finish. */
void controller_set_active(struct controller *controller, bool active);

/* Whether no pass is running and no Event is waiting. */
bool controller_idle(const struct controller *controller);

/* To shut down: stop, free the client, which ends the running passes, then free.
 * `controller` may be NULL in both. */
void controller_stop(struct controller *controller);
void controller_free(struct controller *controller);
