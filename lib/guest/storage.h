/* Gets the kernel and the disks ready for QEMU. It blocks. */
#pragma once

#include "guest/machine.h"

/* Fills the machine's facts and files about storage. */
int storage_set_up(struct machine *machine, struct error *err);
