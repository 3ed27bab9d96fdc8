/* Connects the guest to the pod's network. Set-up blocks; DHCP then runs on the loop. */
#pragma once

#include <uv.h>

#include "launcher/common/machine.h"

/* Fills the machine's NICs and their files. */
int network_set_up(uv_loop_t *loop, struct machine *machine, struct error *err);
