#include "cluster/lookups.h"

#include "base/text.h"
#include "cluster/dra.h"
#include "cluster/namespace_limits.h"
#include "cluster/storage_classes.h"
#include "pod/holder_pod.h"
#include "pod/pod_requests.h"
#include "pod/vm_pod.h"

struct holders holders_of(const struct cluster *cluster, const struct gpu_claim *claim)
{
    CLEANUP(arena) struct arena arena = {0};
    CLEANUP(heap)
    char *name_prefix = kube_key(claim->meta.namespace, holder_name_prefix(&claim->meta, &arena));

    return holders_sort(claim,
                        kube_cache_by_index(cluster->pods, PODS_BY_NAME_PREFIX, name_prefix));
}

const struct gpu_claim *claim_of_holder(const struct cluster *cluster, const struct pod_record *pod)
{
    return holder_find_claim(cluster->claims, pod);
}

const struct pod_record *vm_pod_by_uid(const struct cluster *cluster, const char *namespace,
                                       const char *vm_name, const char *uid)
{
    CLEANUP(arena) struct arena arena = {0};
    const char *name = vm_pod_name(vm_name, &arena);
    const struct pod_record *pod = kube_cache_find(cluster->pods, namespace, name);

    if (!pod || !text_equal(pod->meta.uid, uid))
        pod = kube_cache_find(cluster->pods, namespace, vm_pod_other_name(name, &arena));
    return pod && text_equal(pod->meta.uid, uid) ? pod : NULL;
}

const struct pod_record *vm_other_pod_of(const struct cluster *cluster, const struct vm_record *vm)
{
    CLEANUP(arena) struct arena arena = {0};

    return kube_cache_find(cluster->pods, vm->meta.namespace,
                           vm_pod_other_name(vm->pod_name, &arena));
}

const struct pod_record *attached_pod_of(const struct cluster *cluster,
                                         const struct gpu_claim *claim)
{
    const struct claim_attachment *attached = &claim->status.attached;

    if (!attached->pod_uid)
        return NULL;

    const struct pod_record *pod =
        vm_pod_by_uid(cluster, claim->meta.namespace, attached->vm_name, attached->pod_uid);
    return pod && !pod->ended ? pod : NULL;
}

const struct vm_record *attached_vm_of(const struct cluster *cluster, const struct gpu_claim *claim)
{
    const struct claim_attachment *attached = &claim->status.attached;
    const struct vm_record *vm =
        attached->pod_uid ? kube_cache_find(cluster->vms, claim->meta.namespace, attached->vm_name)
                          : NULL;

    return vm && text_equal(vm->meta.uid, attached->vm_uid) ? vm : NULL;
}

const struct pod_record *second_pod_of(const struct cluster *cluster, const struct gpu_claim *claim)
{
    const struct second_hold *hold = claim->status.second_hold;
    const char *vm_name = claim->status.attached.vm_name;

    if (!hold || !hold->pod_uid || !vm_name)
        return NULL;

    const struct pod_record *pod =
        vm_pod_by_uid(cluster, claim->meta.namespace, vm_name, hold->pod_uid);
    return pod && !pod->ended ? pod : NULL;
}

static const struct gpu_claim *find_claim(const struct vm *vm, const char *name, void *userdata)
{
    const struct cluster *cluster = userdata;

    return kube_cache_find(cluster->claims, vm->meta->namespace, name);
}

static const struct node_traits *find_node(const char *name, void *userdata)
{
    const struct cluster *cluster = userdata;
    const struct node_record *node = kube_cache_get(cluster->nodes, name);

    return node && node->traits.name ? &node->traits : NULL;
}

static const struct related *find_related(enum related_kind kind, const char *namespace,
                                          const char *name, void *userdata)
{
    const struct cluster *cluster = userdata;

    return kube_cache_find(cluster->related[kind], namespace, name);
}

static const char *why_unreadable(enum related_kind kind, void *userdata)
{
    const struct cluster *cluster = userdata;

    return kube_caches_failure(cluster->caches, &related_kinds[kind]);
}

static void list_group_nodes(const struct vm *vm, struct string_list *nodes, void *userdata)
{
    const struct cluster *cluster = userdata;
    CLEANUP(arena) struct arena arena = {0};
    CLEANUP(heap) char *group = kube_key(vm->meta->namespace, text_or(vm->anti_affinity.group, ""));
    const char *own_name = vm_pod_name(vm->meta->name, &arena);
    const char *second_name = vm_pod_other_name(own_name, &arena);

    MAP_FOREACH(entry, kube_cache_by_index(cluster->pods, PODS_IN_GROUPS, group)) {
        const struct pod_record *pod = entry->value;

        if (!text_equal(pod->meta.name, own_name) && !text_equal(pod->meta.name, second_name))
            string_list_add(nodes, pod->node);
    }
}

static struct obstacle check_size(const struct resolved_vm *resolved, struct arena *arena,
                                  void *userdata)
{
    return namespace_check_size(userdata, resolved, arena);
}

static struct share measure_pod(const struct resolved_vm *resolved, void *userdata)
{
    CLEANUP(json) json_object *pod = vm_pod_build(resolved);

    if (resolved->vm->meta->namespace)
        fit_to_namespace(userdata, pod, resolved);
    return pod_requests(pod);
}

static struct share measure_holder(const struct vm *vm, void *userdata)
{
    CLEANUP(json) json_object *pod = pod_like_holder(text_or(vm->meta->namespace, ""));

    fit_to_namespace(userdata, pod, NULL);
    return pod_requests(pod);
}

static struct obstacle check_storage_class(const char *claim_name, const char *class_name,
                                           struct arena *arena, void *userdata)
{
    const struct cluster *cluster = userdata;

    return storage_class_check(cluster->caches, claim_name, class_name, arena);
}

static bool may_bind_old_volume(const struct related *claim, void *userdata)
{
    const struct cluster *cluster = userdata;

    MAP_FOREACH(entry, kube_cache_all(cluster->related[RELATED_VOLUME])) {
        const struct related *volume = entry->value;

        if (volume->free_class ? text_equal(volume->free_class, claim->storage_class)
                               : text_equal(volume->claim_key, claim->meta.key))
            return true;
    }
    return false;
}

static struct obstacle check_device_class(const struct gpu_class *class, struct arena *arena,
                                          void *userdata)
{
    return dra_class_obstacle(userdata, class, arena);
}

struct resolve_context cluster_resolve_context(const struct cluster *cluster)
{
    return (struct resolve_context){
        .settings = &cluster->settings,
        .catalog = &cluster->catalog,
        .find_claim = find_claim,
        .find_node = find_node,
        .find_related = find_related,
        .list_group_nodes = list_group_nodes,
        .userdata = (void *)cluster,
        .why_unreadable = why_unreadable,
        .check_size = check_size,
        .measure_pod = measure_pod,
        .measure_holder = measure_holder,
        .may_bind_old_volume = may_bind_old_volume,
        .check_storage_class = check_storage_class,
        .check_device_class = check_device_class,
    };
}

const char *saved_node_of(const struct cluster *cluster, const struct gpu_class *class)
{
    const struct map_entry *entry =
        map_next(kube_cache_by_index(cluster->claims, CLAIMS_SAVING, class->meta.name), NULL);

    return entry ? ((const struct gpu_claim *)entry->value)->status.saving.node : NULL;
}

const struct turn_record *turn_of(const struct cluster *cluster, const struct gpu_claim *claim)
{
    const struct turn_record *record = kube_cache_get(cluster->turns, claim->meta.key);

    return record && text_equal(record->meta.uid, claim->meta.uid) ? record : NULL;
}

bool awaits_first_turn(const struct cluster *cluster, const struct gpu_claim *claim)
{
    const struct turn_record *record = turn_of(cluster, claim);

    return record && record->turn.kind == TURN_UNDECIDED && claim->status.phase != CLAIM_NEW &&
           !claim->meta.deleting;
}
