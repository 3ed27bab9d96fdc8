/* Queries about the volumes that `populate` fills from a claim or a snapshot. No I/O. Results are
 * borrowed from the caches, and their texts are in `arena`. */
#pragma once

#include "api/vm_copied_volumes.h"
#include "api/vm_snapshot.h"
#include "cluster/cluster.h"

/* At most one member is set. */
struct copy_source {
    struct obstacle obstacle;
    const struct related *claim;
    const char *volume_snapshot; /* The storage fills a new claim from this by itself. */
};

struct copy_source copy_source_of(const struct cluster *cluster, const char *namespace,
                                  const struct copied_volume *volume, struct arena *arena);

struct awaited_copy {
    const struct related *claim; /* NULL if each of the VM's claims has its copy. */
    bool must_bind;              /* The claim is unbound, and the VM's own pod is to mount it. */
};

/* The first claim that has yet to get its copy. One that must bind comes before any other. */
struct awaited_copy awaited_copy_of(const struct cluster *cluster, const struct vm_record *vm);

/* What the condition VolumeCopying reports, if that is a fault and not a wait. */
struct obstacle vm_copy_fault(const struct vm_status *status);

/* Why the VM cannot start until `claim` has its copy. */
struct obstacle copy_obstacle(const struct vm_record *vm, const struct related *claim,
                              struct arena *arena);

/* A copy's disk pods keep their claims for a moment after the copy is done. The VM waits for them
 * as part of its copy, and not as it would for a rival. The text is in `arena`. */
struct obstacle copy_ending_obstacle(const struct cluster *cluster, const struct kube_object *vm,
                                     struct disk_use use, struct arena *arena);
