/* Keeps two VMs from using one disk, unless both only read it. A volume's access mode is not
 * enough: even ReadWriteOnce admits any number of pods on one node. */
#pragma once

#include "cluster/cluster.h"
#include "controller/vm/observed.h"
#include "resolve/resolve.h"

/* Why a VM that is about to get its pod must wait for a disk. Text is in `arena`. */
struct obstacle disks_obstacle(const struct cluster *cluster, const struct resolved_vm *resolved,
                               struct arena *arena);

/* Finds a pod that was created at the same moment for the same disk, before either is ungated. */
enum disk_contest disks_contest(const struct cluster *cluster, const struct pod_record *pod);
