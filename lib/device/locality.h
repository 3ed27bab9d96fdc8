/* Maps a guest's vCPUs to the pod's dedicated CPUs. If a GPU is on the same host NUMA node as some
 * of those CPUs, the guest gets NUMA nodes that mirror the host's. */
#pragma once

#include <sched.h>

#include "device/assign.h"

enum {
    MAX_GUEST_NODES = 8
};

struct guest_node {
    int host_node;
    int first_vcpu;
    int vcpu_count;
    int64_t memory_mib;
};

/* A zeroed locality pins no vCPU and gives the guest no NUMA nodes. */
struct locality {
    int host_cpus[PLAN_MAX_VCPUS]; /* Indexed by vCPU. */
    struct guest_node nodes[MAX_GUEST_NODES];
    int node_count;
};

/* Parses a CPU list such as "0-3,8". Returns false for any other text. */
bool cpu_list_parse(const char *text, cpu_set_t *ret);

/* `cpus` are those that the pod may use. Fails unless there is exactly one for each vCPU. */
int locality_find(const struct plan *plan, const cpu_set_t *cpus, struct assignment assignment,
                  const char *sysfs, struct locality *ret, struct error *err);

/* The index of the guest's NUMA node that the device is on, or -1. */
int locality_node_of(const struct locality *locality, const struct assigned_device *device);
