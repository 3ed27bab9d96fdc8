/* Davit's own kinds, for the code that treats them all alike: the uninstall guard, `cleanup` and
 * `doctor`. A new kind is one row in own_kinds.c. */
#pragma once

#include <stdbool.h>

#include "kube/resource.h"

struct own_kind {
    const struct kube_resource *resource;
    const char *plural;    /* For people, such as "GPUClaims". */
    const char *finalizer; /* The one that the controller puts on its objects, or NULL. */
    bool is_optional;      /* The controller runs without its CRD. */
    bool holds_nothing;    /* Its objects are requests or records, and do not keep Davit in use. */
    bool follows_vm_group; /* It is in Virtink's API group if VMs are. */
};

/* In the order in which users should delete them. Ends with a zeroed row. */
extern const struct own_kind own_kinds[];
