#include "launcher/storage/stream.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launcher/common/stop_signals.h"
#include "launcher/storage/progress.h"

int stream_too_large(const struct stream *stream, struct error *err)
{
    return error_set(err, -ENOSPC,
                     "%s is larger than the volume; make the PersistentVolumeClaim larger",
                     stream->name);
}

static ssize_t read_checked(struct stream *stream, uint8_t *buffer, size_t size, struct error *err)
{
    if (stop_requested())
        return error_set(err, -EINTR, "the fill was interrupted");

    ssize_t len = stream->read(stream, buffer, size, err);
    if (len < 0)
        return error_code(err);
    stream->has_ended = len == 0;
    stream->total += len;
    return MAX(stream->total, stream->size) > stream->limit ? stream_too_large(stream, err) : len;
}

int stream_fill(struct stream *stream, struct error *err)
{
    if (!stream->buffer)
        stream->buffer = xrealloc(NULL, STREAM_BUFFER_BYTES);

    while (!stream->has_ended && stream->buffered < STREAM_BUFFER_BYTES) {
        ssize_t len = read_checked(stream, stream->buffer + stream->buffered,
                                   STREAM_BUFFER_BYTES - stream->buffered, err);
        if (len < 0)
            return error_code(err);
        stream->buffered += (size_t)len;
    }
    return 0;
}

ssize_t stream_read(struct stream *stream, uint8_t *buffer, size_t size, struct error *err)
{
    size_t len = MIN(size, stream->buffered);

    if (len == 0)
        return stream->has_ended ? 0 : read_checked(stream, buffer, size, err);
    memcpy(buffer, stream->buffer, len);
    stream_consume(stream, len);
    return (ssize_t)len;
}

struct bytes stream_bytes(const struct stream *stream)
{
    return (struct bytes){stream->buffer, stream->buffered};
}

void stream_consume(struct stream *stream, size_t len)
{
    stream->buffered -= len;
    memmove(stream->buffer, stream->buffer + len, stream->buffered);
}

int stream_advance(struct stream *stream, struct error *err)
{
    stream->buffered = 0;
    return stream_fill(stream, err);
}

int stream_drain(struct stream *stream, struct error *err)
{
    do {
        if (stream_advance(stream, err) < 0)
            return error_code(err);
    } while (stream->buffered > 0);
    return 0;
}

void stream_cleanup(struct stream **stream)
{
    if (!*stream)
        return;
    if ((*stream)->release)
        (*stream)->release(*stream);
    free((*stream)->buffer);
    free(*stream);
}

struct file_stream {
    struct stream stream;
    int fd;
    struct progress progress;
};

static ssize_t read_file(struct stream *stream, uint8_t *buffer, size_t size, struct error *err)
{
    struct file_stream *file = (struct file_stream *)stream;

    progress_report(&file->progress, stream->total, stream->size);
    ssize_t len = pread(file->fd, buffer, size, stream->total);
    return len < 0 ? error_from_errno(err, "cannot read the image") : len;
}

struct stream *stream_from_file(int fd, const char *disk, int64_t limit)
{
    struct file_stream *file = NEW(struct file_stream);
    struct stat status = {0};

    fstat(fd, &status);
    *file = (struct file_stream){
        .stream = {.read = read_file, .name = "the image", .size = status.st_size, .limit = limit},
        .fd = fd,
        .progress = {"writing", disk},
    };
    return &file->stream;
}
