/* Turns each VirtualMachine into a pod, one run at a time, and writes its status. */
#pragma once

#include "kube/reconcile.h"

/* Its `userdata` is the cluster. */
extern const struct kube_reconciler vm_reconciler;
