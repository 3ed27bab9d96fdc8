#include "kube/watch_table.h"

#include "base/text.h"

void kube_keys_add(const struct kube_keys *keys, const char *key)
{
    keys->add(key, keys->delay_ms, keys->userdata);
}

void kube_keys_add_all(const struct kube_keys *keys, const struct map *records)
{
    MAP_FOREACH(entry, records)
        kube_keys_add(keys, entry->key);
}

const struct kube_kind *kube_watch_table_for(const struct kube_watch *table)
{
    for (const struct kube_watch *watch = table; watch->kind; watch++) {
        if (watch->role == KUBE_FOR)
            return watch->kind;
    }
    return NULL;
}

static void add_owner(const struct kube_keys *keys, const struct kube_object *object,
                      const struct kube_kind *owner_kind)
{
    if (!object || !object->owner.name ||
        !text_equal(object->owner.kind, owner_kind->resource->kind))
        return;

    CLEANUP(heap)
    char *key = kube_key(owner_kind->cluster_scoped ? NULL : object->namespace, object->owner.name);
    kube_keys_add(keys, key);
}

void kube_watch_table_map(const struct kube_watch *table, const struct kube_kind *kind,
                          const struct kube_change *change, struct kube_keys keys,
                          const void *userdata)
{
    for (const struct kube_watch *watch = table; watch->kind; watch++) {
        if (watch->kind != kind || (watch->filter && !watch->filter(change)))
            continue;

        keys.delay_ms = watch->delay_ms;
        switch (watch->role) {
        case KUBE_FOR:
            kube_keys_add(&keys, change->latest->key);
            break;
        case KUBE_OWNS:
            /* An owner that has just lost the object must hear of it too. */
            add_owner(&keys, change->before, kube_watch_table_for(table));
            add_owner(&keys, change->after, kube_watch_table_for(table));
            break;
        case KUBE_WATCHES:
            watch->map(change, &keys, userdata);
            break;
        }
    }
}

bool kube_object_still_exists(const struct kube_change *change)
{
    return change->after != NULL;
}

bool kube_object_added_or_deleted(const struct kube_change *change)
{
    return !change->before || !change->after;
}

bool kube_generation_changed(const struct kube_change *change)
{
    return kube_object_added_or_deleted(change) ||
           change->before->generation != change->after->generation;
}
