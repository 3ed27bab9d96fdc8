#include "node/preference.h"

#include <string.h>

enum {
    MAX_NUMA_NODES = 64
};

/* One device's units: how many are still available, and how many the container has been given. */
struct device_units {
    const struct device *device;
    const char **units;
    size_t left;
    size_t taken;
};

struct chooser {
    struct device_units *devices;
    size_t device_count;
    bool is_shared;
    struct arena arena;
};

/* Devices whose NUMA node is unknown count as one extra node. */
static int numa_index(const struct device *device)
{
    bool is_known = device->numa_node >= 0 && device->numa_node < MAX_NUMA_NODES;

    return is_known ? device->numa_node : MAX_NUMA_NODES;
}

static struct device_units *find_device(const struct chooser *chooser, const struct device *device)
{
    for (size_t i = 0; i < chooser->device_count; i++) {
        if (chooser->devices[i].device == device)
            return &chooser->devices[i];
    }
    return NULL;
}

static void list_devices(struct chooser *chooser, const struct inventory *inventory)
{
    size_t count = 0;

    for (const struct device *device = inventory->devices; device; device = device->next)
        count++;
    chooser->devices = arena_alloc(&chooser->arena, count, sizeof(struct device_units));
    for (const struct device *device = inventory->devices; device; device = device->next) {
        struct device_units *entry = &chooser->devices[chooser->device_count++];

        entry->device = device;
        entry->units = arena_alloc(&chooser->arena, (size_t)inventory->copies, sizeof(char *));
    }
}

static bool is_better_numa_node(const struct chooser *chooser, size_t spare, size_t best_spare,
                                size_t needed)
{
    if ((spare >= needed) != (best_spare >= needed))
        return spare >= needed;
    return spare >= needed && !chooser->is_shared ? spare < best_spare : spare > best_spare;
}

/* The NUMA node for the next unit. A node that has supplied a unit is kept until it runs out. */
static int choose_numa_node(const struct chooser *chooser, size_t needed)
{
    size_t spare[MAX_NUMA_NODES + 1] = {0};
    int best = 0;

    for (size_t i = 0; i < chooser->device_count; i++)
        spare[numa_index(chooser->devices[i].device)] += chooser->devices[i].left;
    for (size_t i = 0; i < chooser->device_count; i++) {
        int numa = numa_index(chooser->devices[i].device);
        if (chooser->devices[i].taken > 0 && spare[numa] > 0)
            return numa;
    }
    for (int numa = 1; numa <= MAX_NUMA_NODES; numa++) {
        if (is_better_numa_node(chooser, spare[numa], spare[best], needed))
            best = numa;
    }
    return best;
}

static struct device_units *choose_device(const struct chooser *chooser, size_t needed)
{
    int numa = choose_numa_node(chooser, needed);
    struct device_units *best = NULL;

    for (size_t i = 0; i < chooser->device_count; i++) {
        struct device_units *entry = &chooser->devices[i];

        if (entry->left == 0 || numa_index(entry->device) != numa)
            continue;
        if (!best || entry->taken < best->taken ||
            (entry->taken == best->taken && entry->left > best->left))
            best = entry;
    }
    return best;
}

void units_prefer(const struct inventory *inventory, const struct unit_choice *choice,
                  struct string_list *chosen)
{
    struct chooser chooser = {.is_shared = inventory->copies > 1};
    CLEANUP(map) struct map required = {0};
    struct device_units *entry = NULL;

    list_devices(&chooser, inventory);
    for (size_t i = 0; i < choice->required_count; i++) {
        string_list_add(chosen, choice->required[i]);
        map_put(&required, choice->required[i], choice->required[i]);
        if ((entry = find_device(&chooser, device_of_unit(inventory, choice->required[i]))))
            entry->taken++;
    }
    for (size_t i = 0; i < choice->available_count; i++) {
        entry = find_device(&chooser, device_of_unit(inventory, choice->available[i]));
        if (entry && entry->left < (size_t)inventory->copies &&
            !map_get(&required, choice->available[i]))
            entry->units[entry->left++] = choice->available[i];
    }

    while (chosen->len < choice->size &&
           (entry = choose_device(&chooser, choice->size - chosen->len))) {
        string_list_add(chosen, entry->units[--entry->left]);
        entry->taken++;
    }
    arena_cleanup(&chooser.arena);
}
