#include "launcher/storage/write_behind.h"

#include <fcntl.h>

#include "launcher/storage/import.h"

enum {
    SEND = SYNC_FILE_RANGE_WRITE,
    SEND_AND_WAIT = SYNC_FILE_RANGE_WAIT_BEFORE | SEND | SYNC_FILE_RANGE_WAIT_AFTER,
};

/* The kernel reports a failed write only once, so a failure here must end the fill. A sandbox that
 * lacks or forbids the call leaves all the work to fsync(). */
static int sync_range(int fd, int64_t start, int64_t end, unsigned int flags, struct error *err)
{
    if (sync_file_range(fd, start, end - start, flags) < 0 && errno != ENOSYS && errno != EPERM)
        return error_from_errno(err, "cannot fill the volume");
    return 0;
}

/* Waits until the data before `end` is on the storage, and frees its pages. */
static int settle(struct write_behind *writer, int64_t end, struct error *err)
{
    /* The kernel keeps a large page that the range covers only in part, so the ranges overlap. */
    int64_t start = writer->settled - writer->settled % WRITE_BEHIND_BATCH_BYTES;

    if (sync_range(writer->fd, start, end, SEND_AND_WAIT, err) < 0)
        return error_code(err);
    posix_fadvise(writer->fd, start, end - start, POSIX_FADV_DONTNEED);
    writer->settled = end;
    return 0;
}

static int send_batch(struct write_behind *writer, int64_t end, struct error *err)
{
    int64_t *slot = &writer->ends[writer->batches % WRITE_BEHIND_BATCHES];

    if (sync_range(writer->fd, writer->sent, end, SEND, err) < 0)
        return error_code(err);
    if (writer->batches >= WRITE_BEHIND_BATCHES && settle(writer, *slot, err) < 0)
        return error_code(err);

    *slot = end;
    writer->batches++;
    writer->sent = end;
    writer->unsent_bytes = 0;
    return 0;
}

int write_behind_write(struct write_behind *writer, int64_t offset, struct bytes piece,
                       struct error *err)
{
    if (import_write_at(writer->fd, offset, piece, err) < 0)
        return error_code(err);

    writer->unsent_bytes += piece.len;
    if (writer->unsent_bytes < WRITE_BEHIND_BATCH_BYTES)
        return 0;
    return send_batch(writer, offset + (int64_t)piece.len, err);
}

void write_behind_rewind(struct write_behind *writer)
{
    *writer = (struct write_behind){.fd = writer->fd};
}
