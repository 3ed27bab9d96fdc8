/* Gets the firmware, the kernel, the disks and the file systems ready for QEMU. It blocks. */
#pragma once

#include "guest/machine.h"

/* Fills the machine's facts and files about storage. Fails with -EBUSY if another guest keeps a
 * disk for longer than `patience_ms`. */
int storage_set_up(struct machine *machine, int64_t patience_ms, struct error *err);
