/* Looks up the PVCs, DataVolumes and network attachments that a VM names. Pure. Only resolve.c uses
 * this header. */
#pragma once

#include "resolve/resolved_vm.h"

/* Both fill their part of `resolved`, unless there is an obstacle. */
struct obstacle resolve_volumes(struct resolved_vm *resolved, const struct resolve_context *context,
                                struct arena *arena);
struct obstacle resolve_networks(struct resolved_vm *resolved,
                                 const struct resolve_context *context, struct arena *arena);
