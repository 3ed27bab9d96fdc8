/* Connects the guest to the pod's network. Set-up blocks; DHCP then runs on the loop. */
#pragma once

#include <uv.h>

#include "launcher/common/machine.h"

/* Fills `machine->nics`, and puts the tap devices into `machine->files`. */
int network_set_up(uv_loop_t *loop, struct machine *machine, struct error *err);
