#include "launcher/qemu/builder.h"

#include "base/buffer.h"

enum {
    PORTS_PER_SLOT = 8
};

void builder_add(struct builder *builder, const char *flag, char *value)
{
    string_list_add(builder->args, flag);
    string_list_adopt(builder->args, value);
}

/* A comma is written twice. */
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

/* With hotplug the firmware would keep I/O space for each port, of which there is enough for ten.
 */
const char *builder_add_port(struct builder *builder, int first_slot, size_t index)
{
    int number = first_slot * PORTS_PER_SLOT + (int)index;
    int function = number % PORTS_PER_SLOT;
    const char *id = arena_printf(&builder->arena, "port%d", number);

    ADD(builder, "-device", "pcie-root-port,id=%s,bus=pcie.0,chassis=%d,addr=0x%x.%d,hotplug=off%s",
        id, number, number / PORTS_PER_SLOT, function, function == 0 ? ",multifunction=on" : "");
    return id;
}
