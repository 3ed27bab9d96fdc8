/* Works out the launcher's plan. Pure. */
#pragma once

#include "plan/address.h"
#include "pod/resolve.h"

/* For a masquerade interface that has none in its spec. It is the same at every start. */
struct mac guest_default_mac(const char *vm_uid, const char *interface);

/* Reads all of `resolved` but its plan. The result borrows from it and from `arena`. */
struct plan guest_plan(const struct resolved_vm *resolved, struct arena *arena);
