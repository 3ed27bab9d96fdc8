/* Warns about what is valid in a VirtualMachine, but probably not what its author meant. Pure. */
#pragma once

#include "api/vm.h"
#include "base/string_list.h"

/* Each warning begins with the path of its field. `vm` must be valid. */
void vm_add_warnings(const struct vm *vm, struct string_list *warnings);

/* Warns about the name of a GPU's resource, in a VM or in a GPUClass. */
void gpu_resource_add_warnings(const char *path, const char *resource,
                               struct string_list *warnings);
