/* Everything that is wrong with an object, each fault with its field. A zeroed list is ready. */
#pragma once

#include "base/string_list.h"

struct faults {
    struct string_list paths;
    struct string_list messages;
};

/* Copies `path`. */
void faults_add(struct faults *faults, const char *path, const char *format, ...) PRINTF(3);

/* "path: message; path: message". The caller owns it. NULL if there are no faults. */
char *faults_text(const struct faults *faults);

void faults_cleanup(struct faults *faults);
