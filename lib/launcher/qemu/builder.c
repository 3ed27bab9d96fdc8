#include "launcher/qemu/builder.h"

#include "base/buffer.h"

void builder_add(struct builder *builder, const char *flag, char *value)
{
    string_list_add(builder->args, flag);
    string_list_adopt(builder->args, value);
}

void builder_add_props(struct builder *builder, const char *flag, json_object *props)
{
    builder_add(builder, flag, xstrdup(json_text(props)));
    json_object_put(props);
}

const char *builder_escape(struct builder *builder, const char *text)
{
    CLEANUP(buffer) struct buffer result = {0};

    for (; *text; text++) {
        buffer_append(&result, text, 1);
        if (*text == ',')
            buffer_append(&result, text, 1);
    }
    return arena_strdup(&builder->arena, buffer_text(&result));
}
