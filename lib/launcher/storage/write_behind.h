/* Sends written data on to the storage while the rest of the image is still arriving, and then
 * drops it from the page cache. The last fsync() has little left to do, and a large image does not
 * crowd the node's memory. Only that fsync() makes the data durable. Blocks. */
#pragma once

#include "launcher/storage/image_format.h"

enum {
    WRITE_BEHIND_BATCH_BYTES = 4 * 1024 * 1024,
    WRITE_BEHIND_BATCHES = 16, /* How many may be on their way to the storage at once. */
};

/* The owner sets `fd` and leaves the other members zero. */
struct write_behind {
    int fd;              /* Borrowed. */
    int64_t settled;     /* The data before this offset has reached the storage. */
    int64_t sent;        /* The data before this offset is at least on its way. */
    size_t unsent_bytes; /* Written since then, without the holes. */
    size_t batches;      /* How many have been sent. */

    /* The offsets at which the batches that are on their way end, as a ring. */
    int64_t ends[WRITE_BEHIND_BATCHES];
};

/* Writes all of `piece` at `offset`, which must not lie before an earlier piece. A failure may
 * concern an earlier piece, and fsync() will not report it again. */
int write_behind_write(struct write_behind *writer, int64_t offset, struct bytes piece,
                       struct error *err);

/* Lets the next piece start at any offset. */
void write_behind_rewind(struct write_behind *writer);
