/* Base64 for text. The arena owns each result, and NULL gives NULL. */
#pragma once

#include "base/arena.h"

const char *base64_encode(const char *text, struct arena *arena);

/* Ignores white space. NULL if `encoded` is not base64. */
const char *base64_decode(const char *encoded, struct arena *arena);
