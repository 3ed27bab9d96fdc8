/* How large a guest is, from whichever fields its author used. Pure. */
#pragma once

#include "api/vm.h"
#include "kube/faults.h"

struct vm_topology {
    int64_t sockets;
    int64_t cores_per_socket;
};

/* Both expect a VM that has passed vm_validate_size(). */
struct vm_topology vm_topology(const struct vm *vm);
int64_t vm_ram_mib(const struct vm *vm);

void vm_validate_size(const struct vm *vm, struct faults *faults);

/* For a VM with hugepages. */
const char *vm_hugepages_resource(const struct vm *vm);
