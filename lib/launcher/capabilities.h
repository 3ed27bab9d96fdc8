/* The launcher's Linux capabilities. */
#pragma once

#include <stdbool.h>

bool capability_is_effective(int capability);

/* Drops the capabilities that only network set-up needs, for the launcher and all that it
 * starts. */
void capabilities_drop_network(void);
