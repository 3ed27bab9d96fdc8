#include "launcher/storage/file_fill.h"

#include <unistd.h>

#include "launcher/storage/import.h"
#include "launcher/storage/write_behind.h"

struct draft_target {
    struct import_target target;
    struct write_behind writer;
};

static int write_piece(struct import_target *target, int64_t offset, struct bytes piece,
                       struct error *err)
{
    struct write_behind *writer = &((struct draft_target *)target)->writer;

    return bytes_are_zero(piece) ? 0 : write_behind_write(writer, offset, piece, err);
}

static int resize_draft(int fd, int64_t size, struct error *err)
{
    return ftruncate(fd, size) < 0 ? error_from_errno(err, "cannot fill the volume") : 0;
}

static int rewind_draft(struct import_target *target, struct error *err)
{
    struct write_behind *writer = &((struct draft_target *)target)->writer;

    write_behind_rewind(writer);
    return resize_draft(writer->fd, 0, err);
}

int file_fill(const struct machine *machine, const struct import_job *job, int fd,
              struct error *err)
{
    size_t index = (size_t)job->disk;
    CLEANUP(heap) char *draft_path = machine_path(machine, VOLUME_DRAFT_FORMAT, index);
    struct draft_target draft = {
        {.write = write_piece, .rewind = rewind_draft, .room = job->room, .path = draft_path},
        {.fd = fd},
    };
    int64_t size = 0;

    if (import_image(machine, job, &draft.target, &size, err) < 0)
        return error_code(err);
    return resize_draft(fd, (size + SECTOR_BYTES - 1) / SECTOR_BYTES * SECTOR_BYTES, err);
}
