#include "node/preference.h"

#include <string.h>

enum {
    MAX_NUMA_NODES = 64
};

/* One device's units. */
struct pile {
    const struct device *device;
    const char **units;
    size_t left;
    size_t taken;
};

struct chooser {
    struct pile *piles;
    size_t pile_count;
    bool is_shared;
    struct arena arena;
};

/* Devices on no known node make up one more. */
static int region_of(const struct device *device)
{
    bool is_known = device->numa_node >= 0 && device->numa_node < MAX_NUMA_NODES;

    return is_known ? device->numa_node : MAX_NUMA_NODES;
}

static struct pile *pile_of(const struct chooser *chooser, const struct device *device)
{
    for (size_t i = 0; i < chooser->pile_count; i++) {
        if (chooser->piles[i].device == device)
            return &chooser->piles[i];
    }
    return NULL;
}

static void make_piles(struct chooser *chooser, const struct inventory *inventory)
{
    size_t count = 0;

    for (const struct device *device = inventory->devices; device; device = device->next)
        count++;
    chooser->piles = arena_alloc(&chooser->arena, count, sizeof(struct pile));
    for (const struct device *device = inventory->devices; device; device = device->next) {
        struct pile *pile = &chooser->piles[chooser->pile_count++];

        pile->device = device;
        pile->units = arena_alloc(&chooser->arena, (size_t)inventory->copies, sizeof(char *));
    }
}

static bool is_better_region(const struct chooser *chooser, size_t spare, size_t rival_spare,
                             size_t needed)
{
    if ((spare >= needed) != (rival_spare >= needed))
        return spare >= needed;
    return spare >= needed && !chooser->is_shared ? spare < rival_spare : spare > rival_spare;
}

/* It stays where it has begun for as long as there is anything left there. */
static int choose_region(const struct chooser *chooser, size_t needed)
{
    size_t spare[MAX_NUMA_NODES + 1] = {0};
    int best = 0;

    for (size_t i = 0; i < chooser->pile_count; i++)
        spare[region_of(chooser->piles[i].device)] += chooser->piles[i].left;
    for (size_t i = 0; i < chooser->pile_count; i++) {
        int region = region_of(chooser->piles[i].device);
        if (chooser->piles[i].taken > 0 && spare[region] > 0)
            return region;
    }
    for (int region = 1; region <= MAX_NUMA_NODES; region++) {
        if (is_better_region(chooser, spare[region], spare[best], needed))
            best = region;
    }
    return best;
}

static struct pile *choose_pile(const struct chooser *chooser, size_t needed)
{
    int region = choose_region(chooser, needed);
    struct pile *best = NULL;

    for (size_t i = 0; i < chooser->pile_count; i++) {
        struct pile *pile = &chooser->piles[i];

        if (pile->left == 0 || region_of(pile->device) != region)
            continue;
        if (!best || pile->taken < best->taken ||
            (pile->taken == best->taken && pile->left > best->left))
            best = pile;
    }
    return best;
}

void units_prefer(const struct inventory *inventory, const struct unit_choice *choice,
                  struct string_list *chosen)
{
    struct chooser chooser = {.is_shared = inventory->copies > 1};
    CLEANUP(map) struct map required = {0};
    struct pile *pile = NULL;

    make_piles(&chooser, inventory);
    for (size_t i = 0; i < choice->required_count; i++) {
        string_list_add(chosen, choice->required[i]);
        map_put(&required, choice->required[i], choice->required[i]);
        if ((pile = pile_of(&chooser, device_of_unit(inventory, choice->required[i]))))
            pile->taken++;
    }
    for (size_t i = 0; i < choice->available_count; i++) {
        pile = pile_of(&chooser, device_of_unit(inventory, choice->available[i]));
        if (pile && pile->left < (size_t)inventory->copies &&
            !map_get(&required, choice->available[i]))
            pile->units[pile->left++] = choice->available[i];
    }

    while (chosen->len < choice->size &&
           (pile = choose_pile(&chooser, choice->size - chosen->len))) {
        string_list_add(chosen, pile->units[--pile->left]);
        pile->taken++;
    }
    arena_cleanup(&chooser.arena);
}
