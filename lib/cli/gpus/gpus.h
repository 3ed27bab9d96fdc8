/* `kubectl davit gpus`: shows who holds, uses and waits for GPUs. */
#pragma once

#include "cli/common/command.h"

command_function command_gpus;
