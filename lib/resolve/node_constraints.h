/* The nodes on which a VM's claims are of use to it. Pure. */
#pragma once

#include "resolve/resolve.h"

/* A pod spec for node_rules_of(). It tolerates a node's passing troubles, which are no reason to
 * move a hold. The caller owns it. */
json_object *vm_reach(const struct vm *vm, const struct resolve_context *context);
