/* Prints the answer of `why` for people, so that no sentence appears twice. */
#pragma once

#include <stdio.h>

#include "base/json.h"

/* `answer` is what `why -o json` prints. `summary` stands in for the cause of a VM that has none,
 * and may be NULL. */
void answer_print(json_object *answer, const char *summary, FILE *stream);
