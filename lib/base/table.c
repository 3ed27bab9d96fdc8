#include "base/table.h"

#include <string.h>

#include "base/text.h"

enum {
    GAP = 3
};

void table_add(struct table *table, const char *const *cells, size_t count)
{
    table->column_count = count;
    for (size_t i = 0; i < count; i++) {
        char *cell = xstrdup(text_or(cells[i], "-"));

        text_make_printable(cell);
        string_list_adopt(&table->cells, cell);
    }
}

void table_print(const struct table *table, FILE *stream)
{
    CLEANUP(heap) size_t *widths = xcalloc(table->column_count, sizeof(*widths));
    const struct string_list *cells = &table->cells;

    for (size_t i = 0; i < cells->len; i++) {
        size_t *width = &widths[i % table->column_count];
        *width = MAX(*width, strlen(cells->items[i]));
    }
    for (size_t i = 0; i < cells->len; i++) {
        size_t column = i % table->column_count;

        if (column + 1 < table->column_count)
            fprintf(stream, "%-*s", (int)widths[column] + GAP, cells->items[i]);
        else
            fprintf(stream, "%s\n", cells->items[i]);
    }
}

void table_cleanup(struct table *table)
{
    string_list_cleanup(&table->cells);
}
