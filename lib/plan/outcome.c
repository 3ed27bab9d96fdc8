#include "plan/outcome.h"

static const struct field outcome_fields[] = {
    {FIELD("reason", STRING, struct outcome, reason), .required = true},
    {FIELD("message", STRING, struct outcome, message), .required = true},
    {FIELD("booted", BOOL, struct outcome, booted), .required = true},
    {0},
};

json_object *outcome_encode(const struct outcome *outcome)
{
    return fields_encode(outcome_fields, outcome);
}

bool outcome_decode(const char *text, struct outcome *ret, struct arena *arena)
{
    CLEANUP(json) json_object *json = json_from_text(text);
    struct outcome outcome = {0};
    struct error ignored;

    if (fields_decode(json, outcome_fields, &outcome, arena, &ignored) < 0)
        return false;
    *ret = outcome;
    return true;
}
