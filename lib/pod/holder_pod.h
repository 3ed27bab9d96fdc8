/* The pod that holds a claim's slots, and no GPU. Pure. */
#pragma once

#include "api/gpu_claim.h"
#include "api/gpu_class.h"
#include "resolve/settings.h"

#define HOLDER_NAME_PREFIX "davit-hold-"

/* A holder's name is this stem, a hyphen and a serial number, so a replacement need not wait for
 * the old one to go. The stem follows from the claim's UID too. The arena owns it. */
const char *holder_stem(const struct kube_object *claim, struct arena *arena);

/* The part of a new holder's spec that says where it may go. The caller owns it. */
json_object *holder_placement(const struct gpu_claim *claim, const struct gpu_class *class);

/* Changes with that. The arena owns it. */
const char *holder_placement_hash(const struct gpu_claim *claim, const struct gpu_class *class,
                                  struct arena *arena);

/* The pod has a scheduling gate, until its turn in the line. The caller owns the result. */
json_object *holder_pod_build(const struct gpu_claim *claim, const struct gpu_class *class,
                              int serial, const struct pod_settings *settings);
