/* What `kubectl davit` runs in a VM's pod, beside the launcher. These block. */
#pragma once

#include "base/error.h"

/* `target` is one of:
 *   console, vnc   joins standard input and output to it, until either side ends
 *   a port         the same, for a TCP port of the guest
 *   screenshot     writes a PNG to standard output
 *   state          prints {"running": bool, "resets": number}
 * `root` is as for a machine. */
int attach_to(const char *root, const char *target, struct error *err);
