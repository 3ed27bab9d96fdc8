/* Reads the small files and links of sysfs. Each function looks at the path `folder`/`name`. A
 * missing file gives NULL or the fallback. The arena owns each string. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/string_list.h"

/* The file's text, without white space at its ends. */
const char *sysfs_text(const char *folder, const char *name, struct arena *arena);

/* The number in the file, which is decimal, or hexadecimal after "0x". */
int64_t sysfs_number(const char *folder, const char *name, int64_t fallback);

/* The last component of a symbolic link's target. */
const char *sysfs_link(const char *folder, const char *name, struct arena *arena);

bool sysfs_exists(const char *folder, const char *name);

/* Whether the folder holds anything, hidden files included. */
bool sysfs_has_entries(const char *folder);

/* Adds the names in the folder to `names`, except hidden ones, and sorts the list. */
void sysfs_list(const char *folder, const char *name, struct string_list *names);
