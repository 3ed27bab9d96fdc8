/* The image with which a disk begins: from a container image, or from a URL. These block. */
#pragma once

#include "launcher/common/machine.h"
#include "launcher/storage/disk_image.h"

struct source_image {
    int fd; /* Owned; -1 before it is open. */
    struct disk_image format;
};

/* From the shim of the disk at `index`. */
int source_image_receive(const struct machine *machine, size_t index, struct source_image *image,
                         struct error *err);

/* From that disk's URL. It is checked against any hash, and takes room until it is closed. */
int source_image_download(const struct machine *machine, size_t index, struct source_image *image,
                          struct error *err);

/* Writes it, raw and sparse, to the new file `path`. */
int source_image_convert(const struct source_image *image, const char *disk, const char *path,
                         struct error *err);

void source_image_cleanup(struct source_image *image);

/* One line of progress. `total` is 0 where it is not known. */
void log_progress(const char *activity, const char *disk, int64_t done, int64_t total);
