/* Works out the launcher's plan. Pure. */
#pragma once

#include "pod/resolve.h"

/* Reads all of `resolved` but its plan. The result borrows from it and from `arena`. */
struct plan guest_plan(const struct resolved_vm *resolved, struct arena *arena);
