#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/quantity.h"
#include "launcher/common/stop_signals.h"
#include "launcher/storage/volume.h"
#include "launcher/storage/volume_fill.h"

/* This text is in the first sector while a fill is under way. A later release must recognise it, so
 * it must not change. */
#define UNFINISHED_MARK "davit: this volume is being filled\n"
#define REPORT_INTERVAL_MS (2 * SECOND_MS)

enum {
    SECTOR_BYTES = 512,
    CHUNK_BYTES = 1024 * 1024,
};

/* Whether the bytes from `start` to `end` are all zero. A range that cannot be read counts as
 * data. */
static bool is_blank(int fd, int64_t start, int64_t end)
{
    CLEANUP(heap) char *chunk = xcalloc(2, CHUNK_BYTES);

    for (int64_t at = MAX(start, 0); at < end; at += CHUNK_BYTES) {
        ssize_t len = MIN(end - at, CHUNK_BYTES);

        if (pread(fd, chunk, (size_t)len, at) != len ||
            memcmp(chunk, chunk + CHUNK_BYTES, (size_t)len) != 0)
            return false;
    }
    return true;
}

static bool is_unfinished(int fd)
{
    char start[sizeof(UNFINISHED_MARK)] = "";

    return pread(fd, start, sizeof(start) - 1, 0) > 0 && strcmp(start, UNFINISHED_MARK) == 0;
}

static int copy_range(int source, int target, int64_t start, int64_t end, const char *disk,
                      struct error *err)
{
    CLEANUP(heap) char *chunk = xcalloc(1, CHUNK_BYTES);
    int64_t report_at_ms = clock_monotonic_ms() + REPORT_INTERVAL_MS;

    for (int64_t at = start; at < end; at += CHUNK_BYTES) {
        ssize_t len = MIN(end - at, CHUNK_BYTES);

        if (stop_requested())
            return error_set(err, -EINTR, "the fill was interrupted");
        if (pread(source, chunk, (size_t)len, at) != len ||
            pwrite(target, chunk, (size_t)len, at) != len)
            return error_from_errno(err, "cannot fill the volume");
        if (clock_monotonic_ms() >= report_at_ms) {
            log_progress("writing", disk, at, end);
            report_at_ms += REPORT_INTERVAL_MS;
        }
    }
    return fsync(target) < 0 ? error_from_errno(err, "cannot fill the volume") : 0;
}

/* The image's first sector is written last. It replaces the mark, and so completes the fill. */
static int write_image(const struct machine *machine, size_t index, int volume,
                       const struct source_image *image, struct error *err)
{
    const char *disk = machine->plan->disks[index].name;
    const char mark[SECTOR_BYTES] = UNFINISHED_MARK;
    CLEANUP(heap) char *raw_path = machine_path(machine, SCRATCH_DISK_FORMAT, index);

    if (source_image_convert(image, disk, raw_path, err) < 0)
        return error_code(err);

    CLEANUP(fd) int raw = open(raw_path, O_RDONLY | O_CLOEXEC);
    unlink(raw_path);
    if (raw < 0 || pwrite(volume, mark, sizeof(mark), 0) != sizeof(mark) || fsync(volume) < 0)
        return error_from_errno(err, "cannot fill the volume");
    if (copy_range(raw, volume, SECTOR_BYTES, image->format.size, disk, err) < 0 ||
        copy_range(raw, volume, 0, SECTOR_BYTES, disk, err) < 0)
        return error_code(err);
    LOG(INFO, "the volume has been filled", {"disk", disk});
    return 0;
}

/* File systems and partition tables leave signatures at either end of a volume, so the ends are
 * checked first. If they are blank, so must be all that the image would overwrite. */
static int fill_if_empty(const struct machine *machine, size_t index, int volume, struct error *err)
{
    CLEANUP(source_image) struct source_image image = {.fd = -1};
    int64_t size = lseek(volume, 0, SEEK_END);
    bool unfinished = is_unfinished(volume);

    if (!unfinished && !(is_blank(volume, 0, MIN(size, MIB)) && is_blank(volume, size - MIB, size)))
        return 0;
    if (fill_open_image(machine, index, size, &image, err) < 0)
        return error_code(err);
    if (!unfinished && !is_blank(volume, 0, image.format.size)) {
        LOG(WARN, "the volume has data, so it is not filled",
            {"disk", machine->plan->disks[index].name});
        return 0;
    }
    return write_image(machine, index, volume, &image, err);
}

int volume_prepare_block(const struct machine *machine, size_t index, int64_t timeout_ms,
                         struct error *err)
{
    const struct plan_disk *disk = &machine->plan->disks[index];
    CLEANUP(heap) char *path = machine_path(machine, DISK_DEVICE_FORMAT, index);
    bool writes = !disk->read_only || fill_has_image(disk);
    CLEANUP(fd) int volume = open(path, (writes ? O_RDWR : O_RDONLY) | O_CLOEXEC);

    if (volume < 0)
        return error_from_errno(err, "cannot open the volume");
    if (volume_await_release(volume, disk, timeout_ms, err) < 0)
        return error_code(err);
    if (fill_has_image(disk))
        return fill_if_empty(machine, index, volume, err);
    if (is_unfinished(volume))
        return error_set(err, -EINVAL,
                         "filling the volume was interrupted; give it populate to do that again");
    return 0;
}
