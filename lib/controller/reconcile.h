/* One reconciler for each kind. Each consumes the pass. */
#pragma once

#include "controller/pass.h"

void vm_reconcile(struct pass *pass);
void claim_reconcile(struct pass *pass);
void class_reconcile(struct pass *pass);

/* Advertises a node's slots. */
void node_reconcile(struct pass *pass);
