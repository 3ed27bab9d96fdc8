/* Reads and writes whole files. These calls block, so a daemon uses them only on local files. */
#pragma once

#include "base/error.h"

/* Refuses a file over `limit` bytes. The caller owns `*ret`, which is NUL-terminated.
 * `ret_len` may be NULL. */
int file_read(const char *path, size_t limit, char **ret, size_t *ret_len, struct error *err);

/* Like file_read(), for the rest of a borrowed descriptor. `name` appears in errors. */
int fd_read_all(int fd, const char *name, size_t limit, char **ret, size_t *ret_len,
                struct error *err);

/* Creates or overwrites `path` in place, so that it works on a bind-mounted file. */
int file_write(const char *path, const char *text, struct error *err);

/* Replaces `path` in one step, so that no reader sees half of it. */
int file_replace(const char *path, const char *text, struct error *err);

/* Copies what is left to read of the borrowed descriptor `source` to a new file. */
int file_copy_from(int source, const char *path, struct error *err);

/* Writes all `len` bytes. Returns 0, or -1 with errno set. */
int fd_write_all(int fd, const char *data, size_t len);

/* For CLEANUP(fd). Ignores a negative descriptor. */
void fd_cleanup(const int *fd);
