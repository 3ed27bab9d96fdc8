/* Text in aligned columns, as kubectl prints it. A zeroed table is empty and ready. */
#pragma once

#include <stdio.h>

#include "base/string_list.h"

struct table {
    struct string_list cells;
    size_t column_count;
};

/* Copies the cells; an empty one shows as "-". Every row has as many as the first. */
void table_add(struct table *table, const char *const *cells, size_t count);

#define TABLE_ROW(table, ...)                            \
    table_add(table, (const char *const[]){__VA_ARGS__}, \
              ARRAY_LEN(((const char *const[]){__VA_ARGS__})))

void table_print(const struct table *table, FILE *stream);
void table_cleanup(struct table *table);
