#include "device/sysfs.h"

#include <dirent.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

enum {
    MAX_FILE_BYTES = 65536,
    DOT_ENTRIES = 2,
};

const char *sysfs_text(const char *folder, const char *name, struct arena *arena)
{
    CLEANUP(heap) char *path = xasprintf("%s/%s", folder, name);
    CLEANUP(heap) char *text = NULL;
    struct error ignored;

    if (file_read(path, MAX_FILE_BYTES, &text, NULL, &ignored) < 0)
        return NULL;
    return arena_strdup(arena, text_trim(text));
}

int64_t sysfs_number(const char *folder, const char *name, int64_t fallback)
{
    CLEANUP(arena) struct arena arena = {0};
    const char *text = sysfs_text(folder, name, &arena);

    if (text_empty(text))
        return fallback;
    /* Base 0 would read a decimal number with a leading zero as octal. */
    return strtoll(text, NULL, text_starts_with(text, "0x") ? 16 : 10);
}

const char *sysfs_link(const char *folder, const char *name, struct arena *arena)
{
    CLEANUP(heap) char *path = xasprintf("%s/%s", folder, name);
    char target[PATH_MAX] = "";

    if (readlink(path, target, sizeof(target) - 1) < 0)
        return NULL;
    return arena_strdup(arena, basename(target));
}

bool sysfs_exists(const char *folder, const char *name)
{
    CLEANUP(heap) char *path = xasprintf("%s/%s", folder, name);

    return access(path, F_OK) == 0;
}

bool sysfs_has_entries(const char *folder)
{
    DIR *entries = opendir(folder);
    int count = 0;

    if (!entries)
        return false;
    while (count <= DOT_ENTRIES && readdir(entries))
        count++;
    closedir(entries);
    return count > DOT_ENTRIES;
}

void sysfs_list(const char *folder, const char *name, struct string_list *names)
{
    CLEANUP(heap) char *path = xasprintf("%s/%s", folder, name);
    DIR *entries = opendir(path);
    const struct dirent *entry = NULL;

    if (!entries)
        return;
    while ((entry = readdir(entries))) {
        if (entry->d_name[0] != '.')
            string_list_add(names, entry->d_name);
    }
    closedir(entries);
    string_list_sort(names);
}
