#include "launcher/storage/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>

#include "base/text.h"
#include "launcher/storage/gunzip.h"
#include "launcher/storage/raw_disk.h"

enum {
    MOST_LAYERS = 4,
    LINUX_KERNEL_MAGIC_OFFSET = 514,
};

/* Reads one entry of an archive at a time. To libarchive, a compressed file is an archive with one
 * entry. */
struct entry_reader {
    struct stream stream; /* Its total runs over all entries, so the limit covers them together. */
    struct stream *source;
    struct image_type type;
    struct archive *archive;
    struct archive_entry *entry; /* NULL after the last one. */
    bool has_started;
    struct error source_error; /* libarchive cannot carry the source's error through. */
};

/* The one entry that is a disk image. */
struct image_entry {
    struct stream stream;
    struct entry_reader *reader;
};

static la_ssize_t supply_input(struct archive *archive, void *userdata, const void **ret)
{
    struct entry_reader *reader = userdata;
    struct error err;

    (void)archive;
    if (reader->source_error.code < 0)
        return ARCHIVE_FATAL;
    if (reader->has_started && stream_advance(reader->source, &err) < 0) {
        reader->source_error = err;
        return ARCHIVE_FATAL;
    }
    reader->has_started = true;
    *ret = reader->source->buffer;
    return (la_ssize_t)reader->source->buffered;
}

static int explain_failure(const struct entry_reader *reader, struct error *err)
{
    if (reader->source_error.code < 0) {
        *err = reader->source_error;
        return error_code(err);
    }
    return error_set(err, -EINVAL, "the %s file is damaged or cut short: %s", reader->type.name,
                     text_or(archive_error_string(reader->archive), "it cannot be unpacked"));
}

static ssize_t read_entry(struct stream *stream, uint8_t *buffer, size_t size, struct error *err)
{
    struct entry_reader *reader = (struct entry_reader *)stream;
    la_ssize_t len = archive_read_data(reader->archive, buffer, size);

    return len < 0 || reader->source_error.code < 0 ? explain_failure(reader, err) : len;
}

static void release_reader(struct stream *stream)
{
    struct entry_reader *reader = (struct entry_reader *)stream;

    archive_read_free(reader->archive);
    stream_cleanup(&reader->source);
}

static bool is_archive(const struct entry_reader *reader)
{
    return reader->type.format == FORMAT_TAR || reader->type.format == FORMAT_ZIP;
}

/* Archives often hold a README, a checksum or a kernel beside the image. */
static bool is_at_image(const struct entry_reader *reader)
{
    const struct bytes start = stream_bytes(&reader->stream);
    const char *path = text_or(archive_entry_pathname(reader->entry), "");
    const char *extension = strrchr(path, '.');

    if (!is_archive(reader))
        return true;

    /* macOS stores a file's attributes under the file's name with "._" in front. */
    if (start.len == 0 || text_starts_with(basename(path), "._"))
        return false;

    /* A kernel starts with a boot sector, as a disk does. */
    if (bytes_have(start, LINUX_KERNEL_MAGIC_OFFSET, "HdrS"))
        return false;
    return image_type_of(start).format != FORMAT_RAW || raw_disk_inspect(start).layout ||
           text_has_word(".raw .img", extension);
}

/* Moves to the next entry that is a disk image, or past the last entry. */
static int find_image(struct entry_reader *reader, struct error *err)
{
    for (;;) {
        int r = archive_read_next_header(reader->archive, &reader->entry);

        if (reader->source_error.code < 0 ||
            (r != ARCHIVE_EOF && r != ARCHIVE_OK && r != ARCHIVE_WARN))
            return explain_failure(reader, err);
        if (r == ARCHIVE_EOF) {
            reader->entry = NULL;
            return 0;
        }

        reader->stream.has_ended = false;
        if (stream_advance(&reader->stream, err) < 0)
            return error_code(err);
        if (is_at_image(reader))
            return 0;
        if (stream_drain(&reader->stream, err) < 0)
            return error_code(err);
    }
}

static int check_rest(struct entry_reader *reader, struct error *err)
{
    if (find_image(reader, err) < 0)
        return error_code(err);
    if (reader->entry)
        return error_set(err, -EINVAL,
                         "the %s file holds more than one disk image; the second is \"%.100s\"",
                         reader->type.name, text_or(archive_entry_pathname(reader->entry), ""));
    return stream_drain(reader->source, err);
}

static ssize_t read_image(struct stream *stream, uint8_t *buffer, size_t size, struct error *err)
{
    struct entry_reader *reader = ((struct image_entry *)stream)->reader;
    ssize_t len = stream_read(&reader->stream, buffer, size, err);

    return len == 0 ? check_rest(reader, err) : len;
}

static void release_image(struct stream *stream)
{
    struct stream *reader = &((struct image_entry *)stream)->reader->stream;

    stream_cleanup(&reader);
}

/* Only the expected format is enabled, so that a file reaches none of libarchive's other parsers.
 */
static struct archive *archive_for(enum image_format format)
{
    struct archive *archive = archive_read_new();

    if (format == FORMAT_TAR)
        archive_read_support_format_tar(archive);
    else if (format == FORMAT_ZIP)
        archive_read_support_format_zip_streamable(archive);
    else
        archive_read_support_format_raw(archive);

    if (format == FORMAT_XZ)
        archive_read_support_filter_xz(archive);
    else if (format == FORMAT_ZSTD)
        archive_read_support_filter_zstd(archive);
    else if (format == FORMAT_BZIP2)
        archive_read_support_filter_bzip2(archive);
    return archive;
}

static int open_layer(struct stream **stream, struct image_type type, struct error *err)
{
    struct entry_reader *reader = NEW(struct entry_reader);
    struct image_entry *image = NEW(struct image_entry);
    const char *name = "the unpacked image";
    int64_t limit = (*stream)->limit;

    reader->stream = (struct stream){read_entry, release_reader, name, .limit = limit};
    reader->source = *stream;
    reader->type = type;
    reader->archive = archive_for(type.format);
    *image = (struct image_entry){{read_image, release_image, name, .limit = limit}, reader};
    *stream = &image->stream;

    if (archive_read_open(reader->archive, reader, NULL, supply_input, NULL) != ARCHIVE_OK)
        return explain_failure(reader, err);
    if (!is_archive(reader) && archive_filter_code(reader->archive, 0) == ARCHIVE_FILTER_NONE)
        return explain_failure(reader, err);
    if (find_image(reader, err) < 0)
        return error_code(err);
    if (!reader->entry)
        return error_set(err, -EINVAL, "the %s file holds no disk image", type.name);
    return 0;
}

int unpack(struct stream **stream, struct error *err)
{
    for (int layers = 0;; layers++) {
        if (stream_fill(*stream, err) < 0)
            return error_code(err);

        const struct image_type type = image_type_of(stream_bytes(*stream));
        if (!image_format_is_packed(type.format))
            return 0;
        if (layers == MOST_LAYERS)
            return error_set(err, -EINVAL, "the image is packed more than %d times", MOST_LAYERS);

        if (type.format == FORMAT_GZIP)
            *stream = gunzip_open(*stream);
        else if (open_layer(stream, type, err) < 0)
            return error_code(err);
    }
}
