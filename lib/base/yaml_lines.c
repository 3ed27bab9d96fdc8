#include <string.h>

#include "base/text.h"
#include "base/yaml.h"

void yaml_note_line(struct map *lines, json_object *container, const char *key, size_t line)
{
    CLEANUP(heap) char *place = xasprintf("%p/%s", (void *)container, key);
    int64_t *value = NEW(int64_t);

    *value = (int64_t)line;
    free(map_put(lines, place, value));
}

static int64_t line_of(const struct map *lines, json_object *container, const char *key)
{
    CLEANUP(heap) char *place = xasprintf("%p/%s", (void *)container, key);
    const int64_t *value = map_get(lines, place);

    return value ? *value : 0;
}

int64_t yaml_item_line(const struct map *lines, json_object *array, size_t index)
{
    CLEANUP(heap) char *key = xasprintf("%zu", index);

    return line_of(lines, array, key);
}

int64_t yaml_path_line(const struct map *lines, json_object *object, const char *path)
{
    int64_t line = 0;

    while (object && *path) {
        bool in_brackets = *path == '[';

        path += in_brackets || *path == '.';
        size_t len = strcspn(path, in_brackets ? "]" : ".[");
        CLEANUP(heap) char *key = xstrndup(path, len);
        int64_t found = line_of(lines, object, key);
        int64_t index = 0;

        line = found ? found : line;
        path += len + (in_brackets && path[len]);
        if (json_object_is_type(object, json_type_array) && text_to_int(key, 0, INT32_MAX, &index))
            object = json_object_array_get_idx(object, (size_t)index);
        else
            object = jmember(object, key);
    }
    return line;
}
