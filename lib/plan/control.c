#include "plan/control.h"

const struct field control_fields[] = {
    {FIELD("paused", BOOL, struct control, paused)},
    {FIELD("poweredOff", BOOL, struct control, powered_off)},
    {FIELD("resets", INT, struct control, resets)},
    {0},
};

struct control control_decode(const char *text)
{
    CLEANUP(json) json_object *json = json_from_text(text);
    CLEANUP(arena) struct arena arena = {0};
    struct control control = {0};
    struct error ignored;

    if (!json || fields_decode(json, control_fields, &control, &arena, &ignored) < 0)
        return (struct control){0};
    return control;
}

bool control_equal(struct control a, struct control b)
{
    return a.paused == b.paused && a.powered_off == b.powered_off && a.resets == b.resets;
}
