/* Refuses whatever would give a VM's author more than a VM: the controller creates the pod with its
 * own rights, not the author's. Pure. */
#pragma once

#include "api/vm.h"
#include "kube/faults.h"

void vm_validate_privilege(const struct vm *vm, struct faults *faults);
