/* The signature of the plugin's commands. The table in commands.c lists them. */
#pragma once

#include "cli/common/arguments.h"

/* Returns an exit status, or a negative errno after filling `err`. */
typedef int command_function(const struct arguments *arguments, struct error *err);
