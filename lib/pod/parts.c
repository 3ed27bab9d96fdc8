#include "pod/parts.h"

const struct kube_resource pod_resource = {"v1", "Pod", "pods"};

json_object *pod_new(const char *name, const struct kube_resource *owner_resource,
                     const struct kube_object *owner, json_object *labels, json_object *annotations,
                     json_object *spec)
{
    json_object *metadata = json_object_new_object();

    jset(metadata, "name", jstr(name));
    jset(metadata, "namespace", jstr(owner->namespace));
    jset(metadata, "labels", labels);
    jset(metadata, "annotations", annotations);
    jset(metadata, "ownerReferences", JARR(kube_controller_reference(owner_resource, owner)));

    jset(spec, "automountServiceAccountToken", jbool(false));
    jset(spec, "enableServiceLinks", jbool(false));
    jset(jensure_object(spec, "securityContext"), "seccompProfile",
         JOBJ({"type", jstr("RuntimeDefault")}));

    return JOBJ({"apiVersion", jstr(pod_resource.api_version)}, {"kind", jstr(pod_resource.kind)},
                {"metadata", metadata}, {"spec", spec});
}

json_object *locked_down_context(int64_t user, json_object *capabilities)
{
    json_object *context = json_object_new_object();

    jset(context, "runAsUser", jint(user));
    jset(context, "runAsGroup", jint(user));
    jset(context, "runAsNonRoot", user != 0 ? jbool(true) : NULL);
    jset(context, "allowPrivilegeEscalation", jbool(false));
    jset(context, "readOnlyRootFilesystem", jbool(true));
    jset(context, "capabilities",
         JOBJ({"drop", JARR(jstr("ALL"))}, {"add", jnonempty(capabilities)}));
    return context;
}

json_object *shim_resources(void)
{
    return JOBJ({"requests", JOBJ({"cpu", jstr("1m")}, {"memory", jstr("4Mi")})},
                {"limits", JOBJ({"cpu", jstr("500m")}, {"memory", jstr("64Mi")})});
}
