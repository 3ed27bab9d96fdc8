/* Whether a node still has the GPUs that claims hold on it, from the caches. */
#pragma once

#include "cluster/cluster.h"
#include "controller/claim/observed.h"

/* For the claim's `holder` on the node `name`; or, with NULL, for one more holder there. */
enum shortage shortage_on(const struct cluster *cluster, const char *name,
                          const struct gpu_claim *claim, const struct pod_record *holder);

/* Whether `node` offers more slots of the claim's class than it is about to. */
bool offer_is_falling(const struct cluster *cluster, const char *node,
                      const struct gpu_claim *claim);
