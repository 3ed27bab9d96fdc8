/* The changes that make a claim worth reconciling. The table's `userdata` is the cluster. */
#pragma once

#include "kube/watch_table.h"

extern const struct kube_watch claim_watches[];
