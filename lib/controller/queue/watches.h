/* The changes after which the queue is planned again. There is only one plan, so the keys that the
 * table adds do not matter. Its `userdata` is the cluster. */
#pragma once

#include "kube/watch_table.h"

extern const struct kube_watch queue_watches[];
