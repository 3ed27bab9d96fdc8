/* The admin's rule on naming a managed GPU by its resource rather than by a class or claim. Pure.
 */
#pragma once

#include "kube/faults.h"
#include "resolve/resolve.h"

/* For one resource, wherever it is named. */
void raw_gpu_check(const char *resource, const char *path, const struct resolve_context *context,
                   struct faults *faults);

/* For every place where a VM can name one. */
void raw_gpus_check(const struct vm *vm, const struct resolve_context *context,
                    struct faults *faults);
