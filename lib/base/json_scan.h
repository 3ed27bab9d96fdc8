/* Finds parts of JSON text without building a tree, which costs 21 times the text.
 * It only matches quotes and brackets: parse a part before trusting it. Slices borrow the text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct slice {
    const char *data;
    size_t len;
};

/* The value of the member `key` of `object`. The key must be written without escapes. */
bool json_scan_member(struct slice object, const char *key, struct slice *ret);

/* Steps through `array`. `*item` starts zeroed and holds the next item after each true. */
bool json_scan_next_item(struct slice array, struct slice *item);

/* About how many values the text holds, and never fewer than it has below the top. */
size_t json_scan_count(struct slice text);
