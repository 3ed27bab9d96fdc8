/* One reconciler for each kind. Each consumes the pass. */
#pragma once

#include "controller/pass.h"

void vm_reconcile(struct pass *pass);
void claim_reconcile(struct pass *pass);
void class_reconcile(struct pass *pass);

/* Tell the pod webhook, and then the policy, which resources are managed. */
void webhooks_reconcile(struct pass *pass);
void policy_reconcile(struct pass *pass);

/* Advertises a node's slots. */
void node_reconcile(struct pass *pass);
