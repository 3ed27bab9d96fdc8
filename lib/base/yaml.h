/* Reads YAML into JSON trees as kubectl does, with YAML 1.1 scalars, anchors and merge keys.
 * libyaml itself handles UTF-8, UTF-16, byte order marks and line endings. */
#pragma once

#include <stdio.h>

#include "base/json.h"
#include "base/map.h"

enum {
    YAML_MAX_BYTES = 16 * 1024 * 1024,
    YAML_MAX_NODES = 200000, /* Counted with aliases expanded. */
    YAML_MAX_NESTING = 100,
};

/* The caller owns `*ret`, an array of the documents that are not empty. An alias shares its
 * anchor's value, so copy a tree before changing it. Errors name the line. */
int yaml_read_documents(const char *text, size_t len, json_object **ret, struct error *err);

/* Like yaml_read_documents(), and records in `lines` the line of each member and item. The caller
 * releases those with map_clear(lines, free). */
int yaml_read_with_lines(const char *text, size_t len, json_object **ret, struct map *lines,
                         struct error *err);
void yaml_note_line(struct map *lines, json_object *container, const char *key, size_t line);

/* Both return a line that yaml_read_with_lines() recorded, or 0. For a path such as "a.b[0][x.y]",
 * that is the line of the last part that exists. */
int64_t yaml_item_line(const struct map *lines, json_object *array, size_t index);
int64_t yaml_path_line(const struct map *lines, json_object *object, const char *path);

/* Writes `value` as one document, in block style. */
void yaml_write(json_object *value, FILE *stream);
