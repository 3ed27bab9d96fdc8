/* The limits of `spec.idle`, which VMs and classes share. The CRDs have the same limits. */
#pragma once

#include "plan/idle.h"

/* `rule` is what was decoded from `spec`. The error's path starts with "spec". */
int idle_rule_check(json_object *spec, const struct idle_rule *rule, struct error *err);
