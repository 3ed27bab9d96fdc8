/* Validates and defaults an object by its CRD's schema, as the API server does. The CEL rules are
 * left out, since Davit's own validation repeats them. Pure. */
#pragma once

#include "base/json.h"
#include "kube/faults.h"

/* The schemas of Davit's kinds, by kind. The caller owns the result. */
json_object *schemas_load(void);

/* Returns a copy with defaults filled in, nulls dropped and keys sorted. Each invalid value is
 * reported in `faults`, and left out if it could not be decoded. The caller owns the result. */
json_object *schema_apply(json_object *schema, json_object *object, struct faults *faults);
