/* Works out the launcher's plan. Pure. */
#pragma once

#include "plan/address.h"
#include "resolve/resolve.h"

/* For a masquerade interface that has none in its spec. It is the same at every start. */
struct mac guest_default_mac(const char *vm_uid, const char *interface);

/* Reads all of `resolved` but its plan. The result borrows from it and from `arena`. */
struct plan guest_plan(const struct resolved_vm *resolved, struct arena *arena);

/* An interface's MAC, and its link in the pod. The arena owns them. */
const char *guest_mac(const struct vm *vm, const struct vm_interface *interface,
                      struct arena *arena);
const char *guest_link(const struct vm *vm, const struct vm_interface *interface,
                       struct arena *arena);
