#include "launcher/storage/block_fill.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/log.h"
#include "base/quantity.h"
#include "launcher/common/stop_signals.h"
#include "launcher/storage/block_mark.h"
#include "launcher/storage/import.h"
#include "launcher/storage/write_behind.h"

/* How far the check for zeros runs ahead of the writes. Each step costs one flush. */
#define RESERVE_AHEAD (64 * MIB)

/* A device discards only whole blocks, which have at most this size. */
#define DEVICE_BLOCK_BYTES INT64_C(4096)

struct block_target {
    struct import_target target;
    int fd;
    struct write_behind writer;
    bool may_overwrite;
    bool is_marked;
    int64_t reserved; /* The fill may write below this offset. */
    int64_t written;  /* The fill has written nothing from this offset on. */
    uint8_t first_sector[SECTOR_BYTES];
};

/* The flushes keep this write in order with those before and after it. */
static int replace_first_sector(int fd, const void *sector, struct error *err)
{
    if (fsync(fd) < 0 || pwrite(fd, sector, SECTOR_BYTES, 0) != SECTOR_BYTES || fsync(fd) < 0)
        return error_from_errno(err, "cannot fill the volume");
    return 0;
}

/* Writes zeros over those blocks of `chunk`, which was read at `offset`, that are not zeros yet. */
static int zero_chunk(int fd, int64_t offset, struct bytes chunk, struct error *err)
{
    static const uint8_t zeros[DEVICE_BLOCK_BYTES];

    for (size_t at = 0, len = 0; at < chunk.len; at += len) {
        int64_t position = offset + (int64_t)at;

        len = MIN(chunk.len - at, (size_t)(DEVICE_BLOCK_BYTES - position % DEVICE_BLOCK_BYTES));
        if (!bytes_are_zero((struct bytes){chunk.data + at, len}) &&
            import_write_at(fd, position, (struct bytes){zeros, len}, err) < 0)
            return error_code(err);
    }
    return 0;
}

/* Reads before it writes, because a thin volume allocates space even for zeros. */
static int write_zeros(int fd, int64_t start, int64_t end, struct error *err)
{
    CLEANUP(heap) uint8_t *chunk = start < end ? xcalloc(1, (size_t)MIN(end - start, MIB)) : NULL;

    for (int64_t at = start; at < end; at += MIB) {
        size_t len = (size_t)MIN(end - at, MIB);

        if (stop_requested())
            return error_set(err, -EINTR, "the fill was interrupted");
        if (pread(fd, chunk, len, at) != (ssize_t)len)
            return error_from_errno(err, "cannot read the volume");
        if (zero_chunk(fd, at, (struct bytes){chunk, len}, err) < 0)
            return error_code(err);
    }
    return 0;
}

/* Makes a range read as zeros, and gives its space back if the device allows that. The kernel
 * punches a hole only in a device that guarantees zeros. Other devices, such as LVM's thin volumes,
 * may still take a discard, after which the range has to be checked. */
static int clear(int fd, int64_t start, int64_t end, struct error *err)
{
    int64_t hole_start = (start + DEVICE_BLOCK_BYTES - 1) / DEVICE_BLOCK_BYTES * DEVICE_BLOCK_BYTES;
    int64_t hole_end = end / DEVICE_BLOCK_BYTES * DEVICE_BLOCK_BYTES;
    int mode = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE;

    if (hole_start >= hole_end)
        return write_zeros(fd, start, end, err);
    if (fallocate(fd, mode, hole_start, hole_end - hole_start) < 0) {
        const uint64_t range[] = {(uint64_t)hole_start, (uint64_t)(hole_end - hole_start)};

        ioctl(fd, BLKDISCARD, range);
        return write_zeros(fd, start, end, err);
    }
    if (write_zeros(fd, start, hole_start, err) < 0)
        return error_code(err);
    return write_zeros(fd, hole_end, end, err);
}

/* Returns the offset of the first byte from `start` that is not zero, or `end`. */
static int64_t find_data(int fd, int64_t start, int64_t end, struct error *err)
{
    CLEANUP(heap) uint8_t *chunk = xcalloc(1, MIB);

    for (int64_t at = start; at < end; at += MIB) {
        size_t len = (size_t)MIN(end - at, MIB);
        size_t zeros = 0;

        if (stop_requested())
            return error_set(err, -EINTR, "the fill was interrupted");
        if (pread(fd, chunk, len, at) != (ssize_t)len)
            return error_from_errno(err, "cannot read the volume");
        if (bytes_are_zero((struct bytes){chunk, len}))
            continue;
        while (chunk[zeros] == 0)
            zeros++;
        return at + (int64_t)zeros;
    }
    return end;
}

static int reserve(struct import_target *target, int64_t size, struct error *err)
{
    struct block_target *block = (struct block_target *)target;
    char mark[SECTOR_BYTES] = UNFINISHED_MARK;
    int64_t end = target->room;

    if (size <= block->reserved)
        return 0;
    if (!block->may_overwrite) {
        int64_t start = MAX(block->reserved, SECTOR_BYTES);

        end = find_data(block->fd, start, MIN(size + RESERVE_AHEAD, end), err);
        if (end < 0)
            return error_code(err);
        if (end < size)
            return error_set(err, -EEXIST, "the volume has data at byte %" PRId64, end);
        snprintf(mark, sizeof(mark), UNFINISHED_MARK "%" PRId64, end);
    }

    block->reserved = end;
    block->is_marked = true;
    return replace_first_sector(block->fd, mark, err);
}

static int write_piece(struct import_target *target, int64_t offset, struct bytes piece,
                       struct error *err)
{
    struct block_target *block = (struct block_target *)target;

    if (offset == 0) {
        size_t len = MIN(piece.len, SECTOR_BYTES);

        memcpy(block->first_sector, piece.data, len);
        piece = (struct bytes){piece.data + len, piece.len - len};
        offset = SECTOR_BYTES;
    }

    block->written = offset + (int64_t)piece.len;
    if (!bytes_are_zero(piece))
        return write_behind_write(&block->writer, offset, piece, err);
    return block->may_overwrite ? clear(block->fd, offset, block->written, err) : 0;
}

static int rewind_block(struct import_target *target, struct error *err)
{
    struct block_target *block = (struct block_target *)target;

    if (clear(block->fd, SECTOR_BYTES, block->written, err) < 0)
        return error_code(err);
    block->written = 0;
    write_behind_rewind(&block->writer);
    memset(block->first_sector, 0, SECTOR_BYTES);
    return 0;
}

/* A volume that was blank becomes blank again. Any other keeps the mark, as does one where this
 * fails. */
static int take_back(struct block_target *block, struct error *err)
{
    if (rewind_block(&block->target, err) < 0)
        return error_code(err);
    if (!block->is_marked || block->may_overwrite)
        return 0;
    return replace_first_sector(block->fd, block->first_sector, err);
}

int block_fill(const struct machine *machine, const struct import_job *job, int volume,
               struct error *err)
{
    const struct block_mark mark = block_mark_read(volume);
    size_t index = (size_t)job->disk;
    int64_t room = job->room;
    int64_t size = 0;
    struct block_target block = {
        .target = {reserve, write_piece, rewind_block, room},
        .fd = volume,
        .writer = {.fd = volume},
        .may_overwrite = job->may_overwrite || (mark.is_present && mark.reserved == 0),
        .is_marked = mark.is_present,
        .reserved = MIN(mark.reserved, room),
    };

    if (clear(volume, SECTOR_BYTES, block.reserved, err) < 0)
        return error_code(err);

    if (import_image(machine, job, &block.target, &size, err) < 0) {
        struct error undo_error;

        /* The caller boots the volume after -EEXIST, which it must not do with the mark on it. */
        if (take_back(&block, &undo_error) < 0 && err->code == -EEXIST)
            *err = undo_error;
        return error_code(err);
    }

    /* With zeros at its end, the volume does not look like a new one at the next start. */
    if (block.may_overwrite && clear(volume, MAX(size, room - MIB), room, err) < 0)
        return error_code(err);
    if (replace_first_sector(volume, block.first_sector, err) < 0)
        return error_code(err);
    LOG(INFO, "the volume has been filled", {"disk", machine->plan->disks[index].name});
    return 0;
}
