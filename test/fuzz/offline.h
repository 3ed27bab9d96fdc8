/* A whole controller whose requests never leave it. */
#pragma once

#include "controller/state.h"

/* Its caches are synced and empty. There is one at a time. */
struct controller *offline_start(void);

/* A watch event for whichever cache has its object's kind. */
void offline_feed(struct slice line);

/* Runs the passes that are due, up to their first request. */
void offline_reconcile(void);

void offline_stop(void);
