#include "api/vm_lists.h"

#include "base/names.h"
#include "base/text.h"

struct path entry_path(const char *list, size_t index, const char *field)
{
    struct path path;

    text_format(path.text, sizeof(path.text), "%s[%zu]%s", list, index, field);
    return path;
}

static const char *name_at(struct named_list list, size_t index)
{
    return *(const char *const *)((const char *)list.entries + index * list.entry_size);
}

/* The first index with that name, or the list's length. */
static size_t find_name(struct named_list list, const char *name)
{
    size_t index = 0;

    while (index < list.len && !text_equal(name_at(list, index), name))
        index++;
    return index;
}

bool list_has_name(struct named_list list, const char *name)
{
    return find_name(list, name) < list.len;
}

bool check_names(struct named_list list, size_t limit, struct faults *faults)
{
    if (list.len > limit)
        faults_add(faults, list.path, "may have at most %zu entries", limit);

    for (size_t i = 0; i < MIN(list.len, limit); i++) {
        const char *name = name_at(list, i);
        struct path path = entry_path(list.path, i, ".name");

        if (text_empty(name))
            faults_add(faults, path.text, "must not be empty");
        else if (!kube_is_dns_label(name))
            faults_add(faults, path.text,
                       "\"%s\" must be at most 63 lower-case letters, digits and hyphens", name);
        else if (find_name(list, name) != i)
            faults_add(faults, path.text, "duplicate name \"%s\"", name);
    }
    return list.len <= limit;
}

void check_matched(struct named_list list, struct named_list other, struct faults *faults)
{
    for (size_t i = 0; i < list.len; i++) {
        if (!text_empty(name_at(list, i)) && !list_has_name(other, name_at(list, i)))
            faults_add(faults, entry_path(list.path, i, ".name").text, "\"%s\" has no match in %s",
                       name_at(list, i), other.path);
    }
}

void check_object_name(const char *name, struct path path, struct faults *faults)
{
    if (text_empty(name))
        faults_add(faults, path.text, "must not be empty");
    else if (!kube_is_object_name(name))
        faults_add(faults, path.text, "\"%s\" must be lower-case letters, digits, hyphens and dots",
                   name);
}
