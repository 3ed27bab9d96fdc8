/* What the two kinds of volume share. Private to the volume_ files. */
#pragma once

#include "launcher/storage/source_image.h"

/* Opens the image that the disk's `populate` names, and checks that it fits in `room` bytes. */
int fill_open_image(const struct machine *machine, size_t index, int64_t room,
                    struct source_image *image, struct error *err);

bool fill_has_image(const struct plan_disk *disk);

/* Waits while another QEMU holds a lock on the file that conflicts with this disk's use of it. */
int volume_await_release(int fd, const struct plan_disk *disk, int64_t timeout_ms,
                         struct error *err);
