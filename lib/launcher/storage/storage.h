/* Prepares the firmware, the kernel, the disks and the file systems for QEMU. Blocks. */
#pragma once

#include "launcher/common/machine.h"

/* Fills the members of `machine` that describe storage. Fails with -EBUSY if another guest keeps a
 * disk locked for longer than `timeout_ms`. */
int storage_set_up(struct machine *machine, int64_t timeout_ms, struct error *err);
