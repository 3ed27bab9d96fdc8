/* Makes the NoCloud disk. It blocks. */
#pragma once

#include "plan/plan.h"

/* Writes an ISO labelled "cidata" to `path`, using `path` + ".d" as a work folder. */
int cloud_init_write_iso(const struct plan *plan, const struct plan_cloud_init *content,
                         const char *path, struct error *err);
