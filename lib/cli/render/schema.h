/* Does to an object what the API server does with a CRD's schema, but for the CEL rules, which
 * Davit's own validation repeats. Pure. */
#pragma once

#include "base/json.h"
#include "kube/faults.h"

/* The schemas of Davit's kinds, by kind. The caller owns the result. */
json_object *schemas_load(void);

/* A copy with defaults filled in, nulls dropped and keys sorted. It leaves out what is at fault.
 * The caller owns it. */
json_object *schema_apply(json_object *schema, json_object *object, struct faults *faults);
