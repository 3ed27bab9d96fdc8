/* Reads manifests as `kubectl -f` does, and remembers where each field stood. */
#pragma once

#include "base/arena.h"
#include "base/json.h"
#include "base/map.h"

struct manifest {
    json_object *object;
    const char *file;
    int64_t line; /* Where it begins; 0 if that is not known. */
    struct manifest *next;
};

/* A zeroed one is empty and ready. It owns all its manifests. */
struct manifests {
    struct manifest *first;
    struct manifest *last;
    struct map lines;
    json_object *documents;
    struct arena arena;
};

/* `path` is a file, a folder, or "-". Lists are unpacked. */
int manifests_read(struct manifests *manifests, const char *path, struct error *err);
void manifests_cleanup(struct manifests *manifests);

/* "file:line" of the field, or else of the nearest around it. `manifests` owns the result. */
const char *manifests_locate(struct manifests *manifests, const struct manifest *manifest,
                             const char *path);
