/* Resolves a VM: looks up the classes, claims, volumes and networks that it names, and derives its
 * plan. The result is either an obstacle, or all that is needed to build the pod, which then cannot
 * fail. Pure. */
#pragma once

#include "resolve/resolved_vm.h"

/* Validates and resolves `vm`. Unless there is an obstacle, `*ret` is set and borrows from the
 * other arguments. `faults` must be empty; with the obstacle InvalidSpec, it lists each fault. */
struct obstacle vm_resolve(const struct vm *vm, const struct resolve_context *context,
                           struct resolved_vm *ret, struct faults *faults, struct arena *arena);
