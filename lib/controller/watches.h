/* What is cached of each kind, and whose turn it is when something changes.
 * The `userdata` of each cache is the controller. */
#pragma once

#include "controller/state.h"

extern const struct kube_cache_type vm_cache_type;
extern const struct kube_cache_type pod_cache_type;
extern const struct kube_cache_type claim_cache_type;
extern const struct kube_cache_type class_cache_type;
extern const struct kube_cache_type node_cache_type;
extern const struct kube_cache_type limit_range_cache_type;
extern const struct kube_cache_type enforcement_cache_type;
extern const struct kube_cache_type related_cache_types[RELATED_KIND_COUNT];

void kind_enqueue(struct kind *kind, const char *key);

/* Queues each key of `records`, which may be NULL. */
void kind_enqueue_all(struct kind *kind, const struct map *records);

/* Queues the claims that have a holder on `node`, or wait for it. */
void enqueue_claims_on(struct controller *controller, const char *node);

/* Queues the VMs that name the volume or attachment with that key. */
void enqueue_vms_naming(struct controller *controller, const char *key);
