/* Chooses which units the kubelet should give to a container. Pure. inventory.h explains units. */
#pragma once

#include "node/inventory.h"

/* The kubelet's request for one container. The lists are borrowed. */
struct unit_choice {
    char *const *available;
    size_t available_count;
    char *const *required;
    size_t required_count;
    size_t size;
};

/* Adds up to `size` units to `chosen`, all from one NUMA node if possible. Whole devices come from
 * the NUMA node with the fewest that still suffice, which keeps the others free for larger
 * requests. Of shared devices, the least used are chosen. */
void units_prefer(const struct inventory *inventory, const struct unit_choice *choice,
                  struct string_list *chosen);
