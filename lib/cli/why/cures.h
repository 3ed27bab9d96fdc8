/* What a user can do about each reason. */
#pragma once

/* NULL for a reason that needs no cure, or is not known. */
const char *cure_for(const char *reason);
