/* Advertises on each node as many slots of each class as the node has GPUs. */
#pragma once

#include "kube/reconcile.h"

/* Its `userdata` is the cluster. */
extern const struct kube_reconciler slots_reconciler;
