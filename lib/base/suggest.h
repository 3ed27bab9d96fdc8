/* Finds the word that a mistyped one was meant to be. */
#pragma once

#include <stddef.h>

/* Set `typed`, and leave the rest zeroed. Strings are borrowed. */
struct suggestion {
    const char *typed;
    const char *best; /* NULL while no word has been near enough. */
    size_t distance;
};

void suggestion_consider(struct suggestion *suggestion, const char *word);

/* Returns `; did you mean "word"?`, or "" if no word was near enough. The caller owns the
 * result. */
char *suggestion_text(const struct suggestion *suggestion);
