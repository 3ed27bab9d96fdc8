/* The changes that make a node worth reconciling. The table's `userdata` is the cluster. */
#pragma once

#include "kube/watch_table.h"

extern const struct kube_watch slots_watches[];
