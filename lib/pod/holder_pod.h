/* The pod that holds a claim's slots, and no GPU, for the claim's whole life. Pure. */
#pragma once

#include "api/gpu_claim.h"
#include "api/gpu_class.h"
#include "pod/settings.h"

#define HOLDER_NAME_PREFIX "davit-hold-"

/* It follows from the claim's UID too, so a successor never waits for an old claim's holder.
 * The arena owns it. */
const char *holder_pod_name(const struct kube_object *claim, struct arena *arena);

/* Changes when a new holder would be placed by other rules. The arena owns it. */
const char *holder_placement_hash(const struct gpu_claim *claim, const struct gpu_class *class,
                                  struct arena *arena);

/* `limit_rules` is as for limit_range_fit(), or NULL. The caller owns the result. */
json_object *holder_pod_build(const struct gpu_claim *claim, const struct gpu_class *class,
                              json_object *limit_rules, const struct pod_settings *settings);
