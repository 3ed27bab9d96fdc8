/* Every rule that a VirtualMachine must meet before it becomes a pod. Pure.
 * The CRD repeats those that a schema can state, so that most faults never get this far. */
#pragma once

#include "api/gpu_class.h"
#include "api/vm.h"
#include "kube/faults.h"

void vm_validate(const struct vm *vm, const struct gpu_catalog *catalog, struct faults *faults);
