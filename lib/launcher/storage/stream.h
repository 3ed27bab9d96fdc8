/* Bytes that are read once, from start to end: a download, a file, or what another stream unpacks
 * to. A stream reports its end only when all its checks, and those of its source, have passed.
 * Blocks. */
#pragma once

#include <sys/types.h>

#include "launcher/storage/image_format.h"

enum {
    STREAM_CHUNK_BYTES = 1024 * 1024,

    /* The extra sector lets a reader hold back a footer until it has seen the end. */
    STREAM_BUFFER_BYTES = STREAM_CHUNK_BYTES + SECTOR_BYTES,
};

/* Each kind of stream has this struct as its first member, and sets the first group of members. */
struct stream {
    /* Returns the number of bytes read, 0 at the end, or a negative errno. */
    ssize_t (*read)(struct stream *stream, uint8_t *buffer, size_t size, struct error *err);
    void (*release)(struct stream *stream); /* Frees what the kind owns; may be NULL. */
    const char *name;                       /* Static; for messages, such as "the download". */
    int64_t size;                           /* 0 if it is not known in advance. */
    int64_t limit;                          /* A longer stream fails with -ENOSPC. */

    uint8_t *buffer;
    size_t buffered;
    int64_t total; /* All the bytes read so far. */
    bool has_ended;
};

/* Reads until the buffer is full or the stream has ended. Fails if a stop is requested. */
int stream_fill(struct stream *stream, struct error *err);

/* Moves the next bytes to `buffer`: the buffered ones first, and later ones without that detour.
 * Returns their number, 0 at the end, or a negative errno. */
ssize_t stream_read(struct stream *stream, uint8_t *buffer, size_t size, struct error *err);

/* The buffered bytes, which are valid until the next call on the stream. */
struct bytes stream_bytes(const struct stream *stream);

/* Drops the first `len` buffered bytes. */
void stream_consume(struct stream *stream, size_t len);

/* Drops all buffered bytes and fills the buffer again. */
int stream_advance(struct stream *stream, struct error *err);

/* Reads and drops the rest, so that the stream's checks run. */
int stream_drain(struct stream *stream, struct error *err);

/* Fills `err` to say that the stream does not fit in the volume, and returns -ENOSPC. */
int stream_too_large(const struct stream *stream, struct error *err);

/* Reads the borrowed `fd` from its start, and logs progress for the borrowed name `disk`. The
 * caller owns the result. */
struct stream *stream_from_file(int fd, const char *disk, int64_t limit);

/* For CLEANUP(stream). Frees the stream, which may be NULL, and its source. */
void stream_cleanup(struct stream **stream);
