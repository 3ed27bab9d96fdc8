/* A whole controller whose requests never leave it. */
#pragma once

#include "cluster/cluster.h"

/* Its caches are synced and empty. There is one at a time. */
const struct cluster *offline_start(void);

/* A watch event for whichever cache has its object's kind. */
void offline_feed(struct slice line);

/* Runs the reconciles that are due, up to their first request. */
void offline_reconcile(void);

void offline_stop(void);
