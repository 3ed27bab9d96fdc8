/* The image that a disk starts from, taken from a container image or a URL. Blocks. */
#pragma once

#include "launcher/common/machine.h"
#include "launcher/storage/disk_image.h"

struct source_image {
    int fd; /* Owned; -1 before it is open. */
    struct disk_image format;
};

/* Opens the image through the shim of the disk at `index`. */
int source_image_receive(const struct machine *machine, size_t index, struct source_image *image,
                         struct error *err);

/* Downloads the image from the disk's URL, and checks its hash if the plan has one. The download
 * takes up scratch space until the image is closed. */
int source_image_download(const struct machine *machine, size_t index, struct source_image *image,
                          struct error *err);

/* Writes the image, raw and sparse, to the new file `path`. `disk` is a name for the log. */
int source_image_convert(const struct source_image *image, const char *disk, const char *path,
                         struct error *err);

void source_image_cleanup(struct source_image *image);

/* Logs one line of progress. The sizes are in bytes, and `total` is 0 if it is not known. */
void log_progress(const char *activity, const char *disk, int64_t done, int64_t total);
