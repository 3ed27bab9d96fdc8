#include "api/idle_rule.h"

enum {
    SHORTEST_SECONDS = 10,
    LONGEST_HOURS = 8760,
};

int idle_rule_check(json_object *spec, const struct idle_rule *rule, struct error *err)
{
    if (!jmember(spec, "idle"))
        return 0;
    if (rule->after >= SHORTEST_SECONDS && rule->after <= (int64_t)LONGEST_HOURS * 3600)
        return 0;

    error_fill(err, -ERANGE, "must be from %ds to %dh", SHORTEST_SECONDS, LONGEST_HOURS);
    return error_under(err, "spec.idle.after");
}
