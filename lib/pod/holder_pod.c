#include "pod/holder_pod.h"

#include <inttypes.h>

#include "api/group.h"
#include "base/text.h"
#include "kube/names.h"
#include "plan/layout.h"
#include "pod/parts.h"
#include "pod/placement.h"

enum {
    NOBODY = 65534,
    NAME_ROOM = 43 /* With prefix and hash, a name fits a hostname. */
};

const char *holder_pod_name(const struct kube_object *claim, struct arena *arena)
{
    return arena_printf(arena, HOLDER_NAME_PREFIX "%s-%08" PRIx32,
                        kube_fit_name(claim->name, NAME_ROOM, arena),
                        (uint32_t)text_hash(claim->uid));
}

static json_object *holder_container(const struct gpu_claim *claim, const struct gpu_class *class,
                                     const struct pod_settings *settings, struct arena *arena)
{
    json_object *resources = shim_resources();
    const char *count = arena_printf(arena, "%" PRId64, claim->count);

    jset(jget(resources, "requests"), class->slot_resource, jstr(count));
    jset(jget(resources, "limits"), class->slot_resource, jstr(count));

    /* Stated, so that a LimitRange's default GPU is not added. */
    jset(jget(resources, "requests"), class->resource, jstr("0"));
    jset(jget(resources, "limits"), class->resource, jstr("0"));

    return JOBJ({"name", jstr("hold")}, {"image", jstr(settings->launcher_image)},
                {"command", JARR(jstr(SHIM_PATH), jstr("sleep"))}, {"resources", resources},
                {"securityContext", locked_down_context(NOBODY, NULL)});
}

json_object *holder_pod_build(const struct gpu_claim *claim, const struct gpu_class *class,
                              const struct pod_settings *settings)
{
    CLEANUP(arena) struct arena arena = {0};
    json_object *spec = json_object_new_object();
    json_object *affinity = affinity_from_text(claim->affinity);
    json_object *tolerations = tolerations_new();

    /* A replacement belongs where the guest is using the GPUs. */
    if (claim->status.attached.pod_uid && claim->status.node)
        affinity_require_node(affinity, claim->status.node);
    tolerations_add(tolerations, class->tolerations);
    tolerations_add(tolerations, claim->tolerations);

    jset(spec, "containers", JARR(holder_container(claim, class, settings, &arena)));
    jset(spec, "priorityClassName", jstr(HOLDER_PRIORITY_CLASS));
    jset(spec, "terminationGracePeriodSeconds", jint(1));
    jset(spec, "nodeSelector", json_from_text(claim->node_selector));
    jset(spec, "affinity", jnonempty(affinity));
    jset(spec, "tolerations", tolerations);

    const char *label = kube_fit_name(claim->meta.name, KUBE_LABEL_MAX, &arena);
    return pod_new(holder_pod_name(&claim->meta, &arena), &gpu_claim_resource, &claim->meta,
                   JOBJ({LABEL_CLAIM, jstr(label)}), NULL, spec);
}
