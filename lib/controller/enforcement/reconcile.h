/* Tells the pod webhook, and then the admission policy, which resources Davit manages. */
#pragma once

#include "kube/reconcile.h"

/* The `userdata` of both is the cluster. */
extern const struct kube_reconciler pod_webhook_reconciler;
extern const struct kube_reconciler policy_reconciler;
