/* Looks up a VM's volumes and network attachments. Pure, and private to resolving. */
#pragma once

#include "resolve/resolve.h"

/* Both fill their part of `resolved`, unless there is an obstacle. */
struct obstacle resolve_volumes(struct resolved_vm *resolved, const struct resolve_context *context,
                                struct arena *arena);
struct obstacle resolve_networks(struct resolved_vm *resolved,
                                 const struct resolve_context *context, struct arena *arena);
