/* Receives open files from a shim in another container; see plan/layout.h. Blocks. */
#pragma once

#include "base/error.h"
#include "plan/layout.h"

/* The caller owns the descriptors in `files`. On success the first is open, and any that the shim
 * did not send is -1. */
int handoff_receive(const char *socket_path, int files[HANDOFF_MAX_FILES], struct error *err);
