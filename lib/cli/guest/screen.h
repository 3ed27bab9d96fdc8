/* `kubectl davit vnc` and `screenshot`: show a guest's screen. */
#pragma once

#include "cli/common/command.h"

command_function command_vnc;
command_function command_screenshot;
