/* The metrics that count VMs, claims and GPUs. */
#pragma once

#include "controller/controller.h"

/* Call it before each scrape. A standby reports none, so that a sum counts nothing twice. */
void census_update(const struct controller *controller);
