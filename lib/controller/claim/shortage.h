/* Whether a node still has the GPUs that claims hold on it, from the caches. */
#pragma once

#include "cluster/cluster.h"
#include "controller/claim/observed.h"

/* The shortage for the claim's `holder` on the node `name`. With a NULL `holder`, the shortage that
 * one more holder would meet there. */
enum shortage shortage_on(const struct cluster *cluster, const char *name,
                          const struct gpu_claim *claim, const struct pod_record *holder);

/* Whether `node` advertises more slots of the claim's class than it should. */
bool offer_is_falling(const struct cluster *cluster, const char *node,
                      const struct gpu_claim *claim);
