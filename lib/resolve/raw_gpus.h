/* A raw GPU is one that a VM names by its resource, rather than through a class or a claim. An
 * admin can forbid that, and these checks enforce it. Pure. */
#pragma once

#include "kube/faults.h"
#include "resolve/resolved_vm.h"

/* Checks one resource, and reports a fault under `path`. */
void raw_gpu_check(const char *resource, const char *path, const struct resolve_context *context,
                   struct faults *faults);

/* Checks every field in which a VM can name a resource. */
void raw_gpus_check(const struct vm *vm, const struct resolve_context *context,
                    struct faults *faults);
