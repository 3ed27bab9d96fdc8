/* Checks every rule that a VirtualMachine must meet before it gets a pod. Pure.
 *
 * The CRD repeats the rules that a schema can state, so the API server refuses most faults
 * first. */
#pragma once

#include "api/gpu_class.h"
#include "api/vm.h"
#include "kube/faults.h"

void vm_validate(const struct vm *vm, const struct gpu_catalog *catalog, struct faults *faults);
