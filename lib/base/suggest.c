#include "base/suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/memory.h"

enum {
    LONGEST_WORD = 64
};

/* The Levenshtein distance, with case ignored. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t len = strlen(b);
    size_t row[LONGEST_WORD + 1];

    for (size_t j = 0; j <= len; j++)
        row[j] = j;
    for (size_t i = 0; a[i]; i++) {
        size_t diagonal = row[0]++;

        for (size_t j = 0; j < len; j++) {
            bool differs = tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]);
            size_t best = MIN(diagonal + differs, MIN(row[j], row[j + 1]) + 1);

            diagonal = row[j + 1];
            row[j + 1] = best;
        }
    }
    return row[len];
}

void suggestion_consider(struct suggestion *suggestion, const char *word)
{
    size_t typed_len = strlen(suggestion->typed);

    if (typed_len > LONGEST_WORD || strlen(word) > LONGEST_WORD)
        return;

    size_t distance = edit_distance(suggestion->typed, word);
    bool is_near = distance <= 1 + typed_len / 4;
    if (is_near && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = word;
        suggestion->distance = distance;
    }
}

char *suggestion_text(const struct suggestion *suggestion)
{
    return suggestion->best ? xasprintf("; did you mean \"%s\"?", suggestion->best) : xstrdup("");
}
