#include "controller/lookups.h"

#include "base/text.h"
#include "pod/holder_pod.h"
#include "pod/limit_range.h"
#include "pod/vm_pod.h"

struct holders holders_of(const struct controller *controller, const struct gpu_claim *claim)
{
    CLEANUP(arena) struct arena arena = {0};
    CLEANUP(heap) char *stem = kube_key(claim->meta.namespace, holder_stem(&claim->meta, &arena));

    return holders_sort(claim, kube_cache_by_index(controller->pods.cache, PODS_BY_STEM, stem));
}

const struct gpu_claim *claim_of_holder(const struct controller *controller,
                                        const struct pod_record *pod)
{
    if (!pod->stem)
        return NULL;

    const struct map *claims =
        kube_cache_by_index(controller->claims.cache, CLAIMS_BY_STEM, pod->stem);
    const struct map_entry *entry = map_next(claims, NULL);
    return entry ? entry->value : NULL;
}

const struct pod_record *attached_pod_of(const struct controller *controller,
                                         const struct gpu_claim *claim)
{
    const struct claim_attachment *attached = &claim->status.attached;
    CLEANUP(arena) struct arena arena = {0};

    if (!attached->pod_uid)
        return NULL;

    const struct pod_record *pod = kube_cache_find(controller->pods.cache, claim->meta.namespace,
                                                   vm_pod_name(attached->vm_name, &arena));
    return pod && text_equal(pod->meta.uid, attached->pod_uid) && !pod->ended ? pod : NULL;
}

static const struct gpu_claim *find_claim(const struct vm *vm, const char *name, void *userdata)
{
    const struct controller *controller = userdata;

    return kube_cache_find(controller->claims.cache, vm->meta->namespace, name);
}

static const struct node_traits *find_node(const char *name, void *userdata)
{
    const struct controller *controller = userdata;
    const struct node_record *node = kube_cache_get(controller->nodes.cache, name);

    return node && node->traits.name ? &node->traits : NULL;
}

static const struct related *find_related(enum related_kind kind, const char *namespace,
                                          const char *name, void *userdata)
{
    const struct controller *controller = userdata;

    return kube_cache_find(controller->related[kind].cache, namespace, name);
}

static void list_group_nodes(const struct vm *vm, struct string_list *nodes, void *userdata)
{
    const struct controller *controller = userdata;

    MAP_FOREACH(entry, kube_cache_all(controller->vms.cache)) {
        const struct vm_record *other = entry->value;

        if (!text_equal(other->meta.namespace, vm->meta->namespace) ||
            text_equal(other->meta.name, vm->meta->name))
            continue;

        const struct pod_record *pod =
            kube_cache_find(controller->pods.cache, other->meta.namespace, other->pod_name);
        if (pod && pod->node && !pod->ended && text_equal(pod->group, vm->anti_affinity.group))
            string_list_add(nodes, pod->node);
    }
}

struct resolve_context controller_resolve_context(struct controller *controller)
{
    return (struct resolve_context){
        .settings = &controller->settings,
        .catalog = &controller->catalog,
        .find_claim = find_claim,
        .find_node = find_node,
        .find_related = find_related,
        .list_group_nodes = list_group_nodes,
        .userdata = controller,
    };
}

void fit_to_namespace(const struct controller *controller, json_object *pod)
{
    const struct map *ranges = kube_cache_by_index(controller->limit_ranges.cache, BY_NAMESPACE,
                                                   jget_str(pod, "metadata.namespace"));
    CLEANUP(json) json_object *rules = json_object_new_array();

    MAP_FOREACH(entry, ranges) {
        const struct text_record *range = entry->value;
        CLEANUP(json) json_object *limits = json_from_text(range->text);

        JSON_FOREACH(rule, limits)
            jappend(rules, json_object_get(rule));
    }
    if (jlen(rules) > 0)
        limit_range_fit(pod, rules);
}
