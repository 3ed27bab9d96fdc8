/* The requests and limits of a VM pod's launcher container. Pure. */
#pragma once

#include "resolve/resolve.h"

/* The caller owns the result. */
json_object *launcher_resources(const struct resolved_vm *resolved);
