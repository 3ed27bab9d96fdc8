/* Finds which SR-IOV virtual function is on which network. The device plugin's list of addresses
 * does not say. */
#pragma once

#include "base/string_list.h"
#include "plan/plan.h"

/* For each planned device with a link, adds its variable to `environment` with the address that
 * `network_status`, the text of Multus's annotation, gives for that link. Pure. */
void sriov_add_variables(const struct plan *plan, const char *network_status,
                         struct string_list *environment);
