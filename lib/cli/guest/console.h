/* `kubectl davit console`: connects the terminal to a guest's serial console. */
#pragma once

#include "cli/common/command.h"

command_function command_console;
