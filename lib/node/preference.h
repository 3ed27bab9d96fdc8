/* Which units a container should get. Pure. */
#pragma once

#include "node/inventory.h"

/* Borrowed. */
struct unit_choice {
    char *const *available;
    size_t available_count;
    char *const *required;
    size_t required_count;
    size_t size;
};

/* Adds up to `size` units, from one NUMA node if it can. Whole devices come from the node that has
 * the fewest to spare; shared ones are the least shared. */
void units_prefer(const struct inventory *inventory, const struct unit_choice *choice,
                  struct string_list *chosen);
