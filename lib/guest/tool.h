/* Runs a set-up tool and waits for it. */
#pragma once

#include "base/error.h"

/* `argv` ends with NULL. A failure quotes the tool's output. */
int tool_run(const char *const *argv, struct error *err);
