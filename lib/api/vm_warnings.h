/* What is legal in a VirtualMachine, but probably not what its author meant. Pure. */
#pragma once

#include "api/vm.h"
#include "base/string_list.h"

/* Each warning begins with its field. `vm` is valid. */
void vm_add_warnings(const struct vm *vm, struct string_list *warnings);

/* The same for a GPU's resource, wherever it is named. */
void gpu_resource_add_warnings(const char *path, const char *resource,
                               struct string_list *warnings);
