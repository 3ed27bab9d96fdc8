#include "device/locality.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"
#include "device/sysfs.h"

enum {
    MAX_HOST_NODES = 64
};

bool cpu_list_parse(const char *text, cpu_set_t *ret)
{
    char *rest = (char *)text;

    CPU_ZERO(ret);
    while (isdigit((unsigned char)*rest)) {
        long first = strtol(rest, &rest, 10);
        long last = *rest == '-' ? strtol(rest + 1, &rest, 10) : first;

        if (last < first || last >= CPU_SETSIZE)
            return false;
        for (long cpu = first; cpu <= last; cpu++)
            CPU_SET(cpu, ret);
        rest += *rest == ',';
    }
    return *rest == '\0';
}

static int append_cpus(const cpu_set_t *cpus, struct locality *locality, int count)
{
    for (int cpu = 0; cpu < CPU_SETSIZE && count < PLAN_MAX_VCPUS; cpu++) {
        if (CPU_ISSET(cpu, cpus))
            locality->host_cpus[count++] = cpu;
    }
    return count;
}

/* Makes a guest node for each host node that has some of `cpus`. Returns false if a CPU is left
 * over, for example because that would take too many nodes. */
static bool group_by_node(const cpu_set_t *cpus, const char *sysfs, struct locality *locality)
{
    CLEANUP(arena) struct arena arena = {0};
    int count = 0;

    for (int node = 0; node < MAX_HOST_NODES && locality->node_count < MAX_GUEST_NODES; node++) {
        const char *name = arena_printf(&arena, "devices/system/node/node%d/cpulist", node);
        cpu_set_t here;

        if (!cpu_list_parse(text_or(sysfs_text(sysfs, name, &arena), ""), &here))
            return false;
        CPU_AND(&here, &here, cpus);
        if (CPU_COUNT(&here) == 0)
            continue;
        locality->nodes[locality->node_count++] =
            (struct guest_node){node, count, CPU_COUNT(&here), 0};
        count = append_cpus(&here, locality, count);
    }
    return count == CPU_COUNT(cpus);
}

/* Divides the guest's memory among its nodes in proportion to their CPUs, in whole pages. Returns
 * false if a node would get none. */
static bool share_memory(const struct plan *plan, struct locality *locality)
{
    int64_t page = MAX(plan->hugepage_mib, 2);
    int64_t left = plan->memory_mib;

    for (int i = 0; i < locality->node_count; i++) {
        struct guest_node *node = &locality->nodes[i];
        int64_t share = plan->memory_mib * node->vcpu_count / plan_vcpus(plan) / page * page;

        node->memory_mib = i + 1 < locality->node_count ? share : left;
        left -= node->memory_mib;
        if (node->memory_mib == 0)
            return false;
    }
    return true;
}

int locality_node_of(const struct locality *locality, const struct assigned_device *device)
{
    for (int i = 0; device->function && i < locality->node_count; i++) {
        if (locality->nodes[i].host_node == device->function->numa_node)
            return i;
    }
    return -1;
}

static bool has_local_gpu(const struct plan *plan, struct assignment assignment,
                          const struct locality *locality)
{
    for (size_t i = 0; i < plan->gpu_count; i++) {
        if (locality_node_of(locality, &assignment.devices[i]) >= 0)
            return true;
    }
    return false;
}

int locality_find(const struct plan *plan, const cpu_set_t *cpus, struct assignment assignment,
                  const char *sysfs, struct locality *ret, struct error *err)
{
    if (CPU_COUNT(cpus) != plan_vcpus(plan))
        return error_set(err, -EINVAL,
                         "the guest has %" PRId64 " vCPUs, and the pod may use %d CPUs; dedicated "
                         "CPUs need a kubelet with cpuManagerPolicy: static",
                         plan_vcpus(plan), CPU_COUNT(cpus));

    *ret = (struct locality){0};
    if (!group_by_node(cpus, sysfs, ret) || !share_memory(plan, ret) ||
        !has_local_gpu(plan, assignment, ret)) {
        *ret = (struct locality){0};
        append_cpus(cpus, ret, 0);
    }
    return 0;
}
