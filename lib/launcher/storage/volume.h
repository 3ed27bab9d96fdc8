/* Prepares a persistent volume: fills it if it is empty, and waits until no other guest uses it.
 * Blocks. A fill becomes the disk only in its last step, so the next run repeats an interrupted
 * fill. */
#pragma once

#include "launcher/common/machine.h"

/* Prepares the disk at `index`, in a file system volume or a block volume. */
int volume_prepare_file(const struct machine *machine, size_t index, int64_t timeout_ms,
                        struct error *err);
int volume_prepare_block(const struct machine *machine, size_t index, int64_t timeout_ms,
                         struct error *err);
