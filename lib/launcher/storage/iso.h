/* Disks made from files: the NoCloud disk, and ConfigMaps and Secrets. These block. */
#pragma once

#include "launcher/common/machine.h"

/* Both write the scratch file of the disk at `index`. */
int iso_from_cloud_init(const struct machine *machine, size_t index, struct error *err);
int iso_from_folder(const struct machine *machine, size_t index, struct error *err);
