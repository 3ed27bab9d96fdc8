/* Writes each GPUClass's totals and conditions, and keeps the class while claims need it. */
#pragma once

#include "kube/reconcile.h"

/* Its `userdata` is the cluster. */
extern const struct kube_reconciler class_reconciler;
