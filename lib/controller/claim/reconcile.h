/* Keeps a holder pod for each GPUClaim, and writes the claim's status. */
#pragma once

#include "kube/reconcile.h"

/* Its `userdata` is the cluster. */
extern const struct kube_reconciler claim_reconciler;
