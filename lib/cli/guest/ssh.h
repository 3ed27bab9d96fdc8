/* `kubectl davit ssh`: runs the user's ssh, with `kubectl exec` as its proxy command. */
#pragma once

#include "cli/common/command.h"

command_function command_ssh;
