/* Everything that is wrong with an object, each fault with its field. A zeroed list is ready. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/string_list.h"

/* One fault; its `message` is NULL if there is none. */
struct fault {
    const char *path;
    const char *message;
};

/* Copies `err` into `arena`. */
struct fault fault_from_error(const struct error *err, struct arena *arena);

struct faults {
    struct string_list paths;
    struct string_list messages;
};

/* Copies `path`. */
void faults_add(struct faults *faults, const char *path, const char *format, ...) PRINTF(3);

/* "path: message; path: message". The caller owns it. NULL if there are no faults. */
char *faults_text(const struct faults *faults);

void faults_cleanup(struct faults *faults);
