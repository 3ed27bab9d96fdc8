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

/* The value of the member `key` of `object`. The key must be written without escapes. */
bool json_scan_member(struct slice object, const char *key, struct slice *ret);

/* Steps through `array`. `*item` starts zeroed and holds the next item after each true. */
bool json_scan_next_item(struct slice array, struct slice *item);

/* The next three find only where a value starts. Its slice is *open*: it runs to the end of the
 * text. Cut it before the next step. All functions here accept an open container. */
bool json_scan_find(struct slice object, const char *key, struct slice *ret);
bool json_scan_next_key(struct slice object, struct json_member *member);
bool json_scan_next_start(struct slice array, struct slice *item);

/* Ends an open slice where its value ends. False if the value is not there whole. */
bool json_scan_cut(struct slice *value);

/* The same for a container that has been stepped through, with no second reading. `last` is its
 * last value, or zeroed. False if the container does not end there. */
bool json_scan_cut_after(struct slice *container, struct slice last);

bool json_scan_is_blank(struct slice text);

/* Estimates how many values the text holds. The estimate is never below the number of values inside
 * the outermost one. */
size_t json_scan_count(struct slice text);
