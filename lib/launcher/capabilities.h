/* This process's capabilities. */
#pragma once

#include <stdbool.h>

bool capability_is_effective(int capability);

/* Gives up, for itself and all that it starts, those that only setting up the network needs. */
void capabilities_drop_network(void);
