/* The power commands. Each patches a VM as power_plan.h decides, and then polls the VM until the
 * change has taken effect. */
#pragma once

#include "cli/common/command.h"

command_function command_start;
command_function command_stop;
command_function command_restart;
command_function command_pause;
command_function command_resume;
command_function command_reset;
