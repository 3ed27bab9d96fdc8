/* Keeps two VMs from one disk, unless both only read it. A volume's access mode does not: even
 * ReadWriteOnce admits any number of pods on one node. */
#pragma once

#include "cluster/cluster.h"
#include "controller/vm/observed.h"
#include "resolve/resolve.h"

/* For a VM that is about to get its pod. Text is in `arena`. */
struct obstacle disks_obstacle(const struct cluster *cluster, const struct resolved_vm *resolved,
                               struct arena *arena);

/* Pods that were made at the same moment find each other here, before either is let through. */
enum disk_contest disks_contest(const struct cluster *cluster, const struct pod_record *pod);
