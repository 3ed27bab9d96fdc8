/* Hands files of the image that the shim runs in to the launcher; see plan/layout.h. */
#pragma once

#include <stddef.h>

#include "plan/layout.h"

/* Open files, or none and the reason. */
struct offer {
    int files[HANDOFF_MAX_FILES];
    size_t file_count;
    char text[HANDOFF_MAX_TEXT];
};

/* The file /disk, or the one file in the folder /disk. */
void find_disk(struct offer *offer);

/* The folder /rootfs. */
void find_rootfs(struct offer *offer);

/* /vmlinux, and /initrd if there is one. */
void find_kernel(struct offer *offer);

/* Answers every connection with what `find` offers. Returns only on failure, an exit status. */
int serve(const char *socket_path, void (*find)(struct offer *offer));
