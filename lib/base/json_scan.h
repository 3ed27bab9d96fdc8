/* Finds parts of JSON text without building a tree, which would take 21 times the text's memory.
 * The scanner only matches quotes and brackets, so parse a part before trusting it. Slices borrow
 * the text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct slice {
    const char *data;
    size_t len;
};

struct json_member {
    struct slice key; /* With its quotes. */
    struct slice value;
};

/* Whether a string, with its quotes and without escapes, is `text`. */
bool json_scan_equal(struct slice quoted, const char *text);

/* Steps through `object`. `*member` starts zeroed and holds the next member after each true. */
bool json_scan_next_member(struct slice object, struct json_member *member);

/* Whether `value` is the last thing in `container`. With a zeroed `value`, whether `container` is
 * empty. */
bool json_scan_is_last(struct slice container, struct slice value);

/* The value of the member `key` of `object`. The key must be written without escapes. */
bool json_scan_member(struct slice object, const char *key, struct slice *ret);

/* Steps through `array`. `*item` starts zeroed and holds the next item after each true. */
bool json_scan_next_item(struct slice array, struct slice *item);

/* Estimates how many values the text holds. The estimate is never below the number of values inside
 * the outermost one. */
size_t json_scan_count(struct slice text);
