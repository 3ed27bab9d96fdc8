/* Takes open files from a shim in another container; see plan/layout.h. It blocks. */
#pragma once

#include "base/error.h"
#include "plan/layout.h"

/* The caller owns the descriptors in `files`; those that did not come are -1. The first did. */
int handoff_receive(const char *socket_path, int files[HANDOFF_MAX_FILES], struct error *err);
