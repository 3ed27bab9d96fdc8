#include "base/map.h"

#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"

/* Users choose the keys, so a secret seed keeps them from forcing many keys into one bucket. */
static uint64_t hash_key(const char *key)
{
    static uint64_t seed;

    if (seed == 0)
        seed = random_u64() | 1;

    uint64_t hash = text_hash(key) * seed;
    return hash ^ hash >> 32;
}

static struct map_entry **find(const struct map *map, const char *key, uint64_t hash)
{
    struct map_entry **link = &map->buckets[hash & (map->bucket_count - 1)];

    while (*link && ((*link)->hash != hash || strcmp((*link)->key, key) != 0))
        link = &(*link)->next;
    return link;
}

static void grow(struct map *map)
{
    size_t count = map->bucket_count ? map->bucket_count * 2 : 2;
    struct map_entry **buckets = xcalloc(count, sizeof(struct map_entry *));

    for (size_t i = 0; i < map->bucket_count; i++) {
        while (map->buckets[i]) {
            struct map_entry *entry = map->buckets[i];
            map->buckets[i] = entry->next;
            entry->next = buckets[entry->hash & (count - 1)];
            buckets[entry->hash & (count - 1)] = entry;
        }
    }
    free(map->buckets);
    map->buckets = buckets;
    map->bucket_count = count;
}

void *map_get(const struct map *map, const char *key)
{
    if (map->len == 0)
        return NULL;

    struct map_entry *entry = *find(map, key, hash_key(key));
    return entry ? entry->value : NULL;
}

void *map_put(struct map *map, const char *key, void *value)
{
    if (map->len >= map->bucket_count)
        grow(map);

    uint64_t hash = hash_key(key);
    struct map_entry **link = find(map, key, hash);
    if (!*link) {
        size_t key_size = strlen(key) + 1;
        *link = xcalloc(1, sizeof(struct map_entry) + key_size);
        (*link)->hash = hash;
        memcpy((*link)->key, key, key_size);
        map->len++;
    }

    void *previous = (*link)->value;
    (*link)->value = value;
    return previous;
}

void *map_remove(struct map *map, const char *key)
{
    if (map->len == 0)
        return NULL;

    struct map_entry **link = find(map, key, hash_key(key));
    struct map_entry *entry = *link;
    if (!entry)
        return NULL;

    void *value = entry->value;
    *link = entry->next;
    map->len--;
    free(entry);
    return value;
}

struct map_entry *map_next(const struct map *map, const struct map_entry *entry)
{
    if (!map)
        return NULL;
    if (entry && entry->next)
        return entry->next;

    size_t first = entry ? (entry->hash & (map->bucket_count - 1)) + 1 : 0;
    for (size_t i = first; i < map->bucket_count; i++) {
        if (map->buckets[i])
            return map->buckets[i];
    }
    return NULL;
}

bool map_scan(const struct map *map, size_t *cursor, size_t steps,
              void (*visit)(const char *key, void *userdata), void *userdata)
{
    /* When the table grows, a key stays in its bucket or moves to a later one. */
    for (; steps > 0 && *cursor < map->bucket_count; steps--, (*cursor)++) {
        for (const struct map_entry *entry = map->buckets[*cursor]; entry; entry = entry->next)
            visit(entry->key, userdata);
    }
    return *cursor < map->bucket_count;
}

void map_clear(struct map *map, void (*free_value)(void *value))
{
    for (size_t i = 0; i < map->bucket_count; i++) {
        while (map->buckets[i]) {
            struct map_entry *entry = map->buckets[i];
            map->buckets[i] = entry->next;
            if (free_value)
                free_value(entry->value);
            free(entry);
        }
    }
    free(map->buckets);
    *map = (struct map){0};
}
