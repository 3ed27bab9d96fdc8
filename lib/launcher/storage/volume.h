/* Persistent disks: it fills an empty one, and waits until no other guest has it. These block.
 *
 * A fill becomes the disk only in its last step, so one that is interrupted is done again. */
#pragma once

#include "launcher/common/machine.h"

/* For the disk at `index`. */
int volume_prepare_file(const struct machine *machine, size_t index, int64_t timeout_ms,
                        struct error *err);
int volume_prepare_block(const struct machine *machine, size_t index, int64_t timeout_ms,
                         struct error *err);
