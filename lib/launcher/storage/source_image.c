#include "launcher/storage/source_image.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/quantity.h"
#include "launcher/common/tool.h"
#include "launcher/storage/handoff.h"

#define CURL_FILE_TOO_LARGE "curl: (63)"

enum {
    SHA256_DIGITS = 64
};

/* A file that a tool is writing. Its size on disk shows the progress. */
struct growth {
    const char *activity;
    const char *disk;
    const char *path;
    int64_t total;
};

void log_progress(const char *activity, const char *disk, int64_t done, int64_t total)
{
    CLEANUP(heap) char *whole = xasprintf(" of %" PRId64, total / MIB);
    CLEANUP(heap)
    char *line = xasprintf("%s disk \"%s\": %" PRId64 "%s MiB", activity, disk, done / MIB,
                           total ? whole : "");

    LOG(INFO, line, {"progress", disk});
}

static void report_growth(void *userdata)
{
    const struct growth *growth = userdata;
    struct stat status = {0};

    stat(growth->path, &status);
    log_progress(growth->activity, growth->disk, status.st_blocks * 512, growth->total);
}

static int identify(struct source_image *image, struct error *err)
{
    uint8_t header[DISK_IMAGE_HEADER_BYTES] = {0};
    struct stat status;

    if (fstat(image->fd, &status) < 0 || pread(image->fd, header, sizeof(header), 0) < 0)
        return error_from_errno(err, "cannot read the image");
    return disk_image_identify(header, status.st_size, &image->format, err);
}

int source_image_receive(const struct machine *machine, size_t index, struct source_image *image,
                         struct error *err)
{
    CLEANUP(heap) char *socket_path = machine_path(machine, DISK_SOCKET_FORMAT, index);
    int files[HANDOFF_MAX_FILES];

    if (handoff_receive(socket_path, files, err) < 0)
        return error_code(err);
    image->fd = files[0];
    return identify(image, err);
}

static int check_hash(const char *path, const char *expected, struct error *err)
{
    CLEANUP(heap) char *sum_path = xasprintf("%s.sha256", path);
    CLEANUP(heap) char *sum = NULL;

    if (tool_run((struct tool){ARGV("sha256sum", path), .output_path = sum_path}, err) < 0 ||
        file_read(sum_path, PIPE_BUF, &sum, NULL, err) < 0)
        return error_code(err);
    if (strncasecmp(sum, expected, SHA256_DIGITS) != 0)
        return error_set(err, -EINVAL, "the download's sha256 is %.64s, not %s", sum, expected);
    return 0;
}

int source_image_download(const struct machine *machine, size_t index, struct source_image *image,
                          struct error *err)
{
    const struct plan_disk *disk = &machine->plan->disks[index];
    CLEANUP(heap) char *path = machine_path(machine, SCRATCH_DIR "/download-%zu", index);
    CLEANUP(heap) char *limit = xasprintf("%" PRId64, disk->size);
    struct growth growth = {"downloading", disk->name, path, 0};
    const struct tool curl = {
        ARGV("curl", "--disable", "--silent", "--show-error", "--fail", "--location", "--globoff",
             "--proto", "=http,https", "--connect-timeout", "30", "--speed-limit", "1",
             "--speed-time", "120", "--max-filesize", limit, "--output", path, "--url",
             disk->populate->url),
        .report = report_growth,
        .userdata = &growth,
    };

    report_growth(&growth);
    int r = tool_run(curl, err);
    if (r < 0 && strstr(err->message, CURL_FILE_TOO_LARGE))
        return error_set(err, -ENOSPC,
                         "the download is larger than the volume; make the "
                         "PersistentVolumeClaim larger");
    if (r < 0 || (disk->populate->sha256 && check_hash(path, disk->populate->sha256, err) < 0))
        return error_code(err);

    image->fd = open(path, O_RDONLY | O_CLOEXEC);
    if (image->fd < 0)
        return error_from_errno(err, "cannot open the download");
    unlink(path);
    return identify(image, err);
}

/* qemu-img gets the image as an open descriptor, since the file has no name in this container. */
int source_image_convert(const struct source_image *image, const char *disk, const char *path,
                         struct error *err)
{
    struct growth growth = {"filling", disk, path, image->format.size};
    const struct tool converter = {
        ARGV("qemu-img", "convert", "-f", image->format.is_qcow2 ? "qcow2" : "raw", "-O", "raw",
             TOOL_PASSED_PATH, path),
        .passed_fd = image->fd,
        .report = report_growth,
        .userdata = &growth,
    };

    log_progress(growth.activity, disk, 0, growth.total);
    return tool_run(converter, err);
}

void source_image_cleanup(struct source_image *image)
{
    fd_cleanup(&image->fd);
}
