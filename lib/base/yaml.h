/* Reads YAML into JSON trees as kubectl does: YAML 1.1 scalars, anchors and merge keys, in UTF-8
 * or UTF-16, with any line ending. */
#pragma once

#include "base/json.h"

enum {
    YAML_MAX_BYTES = 16 * 1024 * 1024,
    YAML_MAX_NODES = 200000, /* Counted with aliases expanded. */
    YAML_MAX_NESTING = 100,
};

/* The caller owns `*ret`, an array of the documents that are not empty. An alias shares its
 * anchor's value, so copy a tree before changing it. Errors name the line. */
int yaml_read_documents(const char *text, size_t len, json_object **ret, struct error *err);
