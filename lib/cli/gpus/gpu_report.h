/* Who holds, uses and waits for GPUs. Pure. */
#pragma once

#include "base/json.h"

/* Lists of objects, borrowed. `nodes` is NULL unless the others cover the whole cluster. */
struct gpu_facts {
    json_object *classes;
    json_object *claims;
    json_object *pods;
    json_object *nodes;
};

/* {classes, allocations, waiting}. The caller owns it. */
json_object *gpu_report_build(const struct gpu_facts *facts);
