/* A hash map from strings to pointers. It copies keys and borrows values, which are never NULL.
 * A zeroed map is empty and ready. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
    struct map_entry *next;
    void *value;
    uint64_t hash;
    char key[];
};

struct map {
    struct map_entry **buckets;
    size_t bucket_count;
    size_t len;
};

void *map_get(const struct map *map, const char *key);

/* Both return the value that was there, or NULL. */
void *map_put(struct map *map, const char *key, void *value);
void *map_remove(struct map *map, const char *key);

/* The entry after `entry`, or the first one for NULL, in no useful order. `map` may be NULL. */
struct map_entry *map_next(const struct map *map, const struct map_entry *entry);

/* The body may remove the current entry, and must not add one. */
#define MAP_FOREACH(entry, map)                                           \
    for (struct map_entry * entry##_next, *(entry) = map_next(map, NULL); \
         (entry) && (entry##_next = map_next(map, entry), 1); (entry) = entry##_next)

/* Empties the map, passing each value to `free_value` unless that is NULL. */
void map_clear(struct map *map, void (*free_value)(void *value));

static inline void map_cleanup(struct map *map)
{
    map_clear(map, NULL);
}

/* Visits about `steps` more keys, and returns whether any are left. `*cursor` starts at 0. The map
 * may change between calls: a key that stays in it is still visited, perhaps twice. */
bool map_scan(const struct map *map, size_t *cursor, size_t steps,
              void (*visit)(const char *key, void *userdata), void *userdata);
