/* Dedicated CPUs, and the guest's NUMA nodes that follow from where they and its GPUs are. */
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

/* A zeroed one pins nothing and claims no locality. */
struct locality {
    int host_cpus[PLAN_MAX_VCPUS]; /* For each vCPU. */
    struct guest_node nodes[MAX_GUEST_NODES];
    int node_count;
};

/* Reads a list such as "0-3,8". False if it is not one. */
bool cpu_list_parse(const char *text, cpu_set_t *ret);

/* Fails unless the pod has exactly a CPU for each vCPU. */
int locality_find(const struct plan *plan, const cpu_set_t *cpus, struct assignment assignment,
                  const char *sysfs, struct locality *ret, struct error *err);

/* The guest's node that is near the device, or -1. */
int locality_node_of(const struct locality *locality, const struct assigned_device *device);
