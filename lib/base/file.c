#include "base/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"

enum {
    CHUNK_SIZE = 64 * 1024
};

void fd_cleanup(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

int file_read(const char *path, size_t limit, char **ret, size_t *ret_len, struct error *err)
{
    CLEANUP(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return error_from_errno(err, "cannot open %s", path);
    return fd_read_all(fd, path, limit, ret, ret_len, err);
}

int fd_read_all(int fd, const char *name, size_t limit, char **ret, size_t *ret_len,
                struct error *err)
{
    CLEANUP(buffer) struct buffer content = {0};
    char chunk[CHUNK_SIZE];
    ssize_t len = 0;

    while ((len = read(fd, chunk, sizeof(chunk))) > 0) {
        if (content.len + (size_t)len > limit)
            return error_set(err, -EFBIG, "%s is larger than the limit of %zu bytes", name, limit);
        buffer_append(&content, chunk, (size_t)len);
    }
    if (len < 0)
        return error_from_errno(err, "cannot read %s", name);

    if (ret_len)
        *ret_len = content.len;
    *ret = buffer_take(&content);
    return 0;
}

static int create(const char *path)
{
    return open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
}

int fd_write_all(int fd, const char *data, size_t len)
{
    while (len > 0) {
        ssize_t written = write(fd, data, len);
        if (written < 0)
            return -1;
        data += written;
        len -= (size_t)written;
    }
    return 0;
}

int file_write(const char *path, const char *text, struct error *err)
{
    CLEANUP(fd) int fd = create(path);

    if (fd < 0 || fd_write_all(fd, text, strlen(text)) < 0)
        return error_from_errno(err, "cannot write %s", path);
    return 0;
}

int file_replace(const char *path, const char *text, struct error *err)
{
    CLEANUP(heap) char *draft = xasprintf("%s.new", path);

    if (file_write(draft, text, err) < 0)
        return error_code(err);
    return rename(draft, path) < 0 ? error_from_errno(err, "cannot replace %s", path) : 0;
}

int file_copy_from(int source, const char *path, struct error *err)
{
    CLEANUP(fd) int fd = create(path);
    char chunk[CHUNK_SIZE];
    ssize_t len = 0;

    if (fd < 0)
        return error_from_errno(err, "cannot create %s", path);

    while ((len = read(source, chunk, sizeof(chunk))) != 0) {
        if (len < 0 || fd_write_all(fd, chunk, (size_t)len) < 0)
            return error_from_errno(err, "cannot copy to %s", path);
    }
    return 0;
}
