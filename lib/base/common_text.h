/* One copy of short texts that many cached records repeat, such as a condition's type and reason.
 * The copies last as long as the process, and their number is limited. Loop thread only. */
#pragma once

#include "base/arena.h"

/* Returns a text equal to `text` that lasts at least as long as `arena`. Once the limit is reached,
 * a new text is copied to `arena`. NULL gives NULL. */
const char *common_text(struct arena *arena, const char *text);
