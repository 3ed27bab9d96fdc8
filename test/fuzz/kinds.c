/* Classes, claims and VMs, one a line. The launcher must take the plan of every VM that passes. */
#include "api/group.h"
#include "base/text.h"
#include "cli/render/offline_cluster.h"
#include "fuzz.h"
#include "pod/vm_pod.h"

static void build(struct offline_cluster *cluster, json_object *json)
{
    CLEANUP(kube_object) struct kube_object *meta = kube_object_new(json, sizeof(*meta));
    CLEANUP(faults) struct faults faults = {0};
    CLEANUP(arena) struct arena arena = {0};
    const struct resolve_context context = offline_cluster_context(cluster);
    struct resolved_vm resolved;
    struct plan plan = {0};
    struct error err;
    struct vm vm;

    /* The API server sets these. */
    meta->namespace = "space";
    meta->name = "name";
    meta->uid = "0b0e5c1e-6a52-4c57-9d0c-3f1f6f0a7a01";
    if (vm_decode(json, meta, &vm, &arena, &err) < 0)
        return;
    offline_cluster_provide_for(cluster, &vm);
    if (vm_resolve(&vm, &context, &resolved, &faults, &arena).reason)
        return;

    CLEANUP(json) json_object *pod = vm_pod_build(&resolved);
    const char *text = jas_str(jmember(jget(pod, "metadata.annotations"), ANNOTATION_PLAN));
    CLEANUP(heap) char *mended = xstrdup(text);
    text_mend_utf8(mended);
    REQUIRE(plan_decode(mended, strlen(mended), &plan, &arena, &err) == 0);
}

void fuzz_one(const char *text, size_t len)
{
    CLEANUP(offline_cluster)
    struct offline_cluster cluster = {.settings = {"launcher", 10000, .gpu_enabled = true}};
    struct slice line = {0};
    struct error err;

    while (next_line((struct slice){text, len}, &line)) {
        CLEANUP(json) json_object *json = NULL;

        if (kube_object_parse(line, &json, &err) < 0 || !jget_str(json, "metadata.name"))
            continue;
        if (text_equal(jget_str(json, "kind"), "GPUClass"))
            offline_cluster_add_class(&cluster, json);
        else if (text_equal(jget_str(json, "kind"), "GPUClaim"))
            offline_cluster_add_claim(&cluster, json);
        else
            build(&cluster, json);
    }
}
