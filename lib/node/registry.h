/* Every type of device that the agent knows. */
#pragma once

#include "node/provider.h"

/* Ends with NULL. */
extern const struct provider *const providers[];
