#include "launcher/qemu/memory_props.h"

#include "base/quantity.h"

bool memory_is_file(const struct plan *plan)
{
    return plan->hugepage_mib || plan->file_system_count > 0;
}

json_object *memory_backend_props(const struct plan *plan, int index, int64_t mib, int host_node)
{
    bool is_file = memory_is_file(plan);
    json_object *props = JOBJ(
        {"qom-type", jstr(is_file ? "memory-backend-memfd" : "memory-backend-ram")},
        {"id", jprintf("ram%d", index)}, {"size", jint(mib * MIB)}, {"share", jtrue_if(is_file)});

    if (plan->hugepage_mib) {
        jset(props, "hugetlb", jbool(true));
        jset(props, "hugetlbsize", jint(plan->hugepage_mib * MIB));
        jset(props, "prealloc", jbool(true));
    }
    if (host_node >= 0) {
        jset(props, "host-nodes", JARR(jint(host_node)));
        jset(props, "policy", jstr("preferred"));
    }
    return props;
}
