/* Reads the kernel's small files. What is missing reads as NULL or as the fallback.
 * Each path is `folder`/`name`; the arena owns each result. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/string_list.h"

/* Trimmed. */
const char *sysfs_text(const char *folder, const char *name, struct arena *arena);

/* Decimal, or hexadecimal after "0x". */
int64_t sysfs_number(const char *folder, const char *name, int64_t fallback);

/* The last part of a link's target. */
const char *sysfs_link(const char *folder, const char *name, struct arena *arena);

bool sysfs_exists(const char *folder, const char *name);

/* Hidden ones count too. */
bool sysfs_has_entries(const char *folder);

/* Adds the entries' names, and sorts the list. */
void sysfs_list(const char *folder, const char *name, struct string_list *names);
