/* Gets the firmware, the kernel, the disks and the file systems ready for QEMU. It blocks. */
#pragma once

#include "launcher/common/machine.h"

/* Fills the machine's facts and files about storage. Fails with -EBUSY if another guest keeps a
 * disk for longer than `timeout_ms`. */
int storage_set_up(struct machine *machine, int64_t timeout_ms, struct error *err);
