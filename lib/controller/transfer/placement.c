#include "controller/transfer/placement.h"

#include <string.h>

#include "base/text.h"
#include "cluster/disk_pod_placement.h"
#include "cluster/storage_classes.h"

/* Decodes the first VM, by name, that names the claim. */
static bool find_vm(const struct cluster *cluster, const struct related *claim, struct vm *ret,
                    struct arena *arena)
{
    const struct vm_record *first = NULL;
    struct error ignored; /* The VM's own status reports it. */

    MAP_FOREACH(entry, kube_cache_by_index(cluster->vms, VMS_BY_RELATED_KEY, claim->meta.key)) {
        if (!first || strcmp(entry->key, first->meta.key) < 0)
            first = entry->value;
    }

    CLEANUP(json) json_object *json = first ? packed_json_parse(first->source) : NULL;
    return json && vm_decode(json, &first->meta, ret, arena, &ignored) == 0;
}

struct obstacle transfer_place(const struct cluster *cluster, const struct disk_transfer *transfer,
                               const struct related *claim, struct disk_pod_spec *spec,
                               struct arena *arena)
{
    struct vm vm;
    bool has_vm = find_vm(cluster, claim, &vm, arena);

    if (has_vm)
        disk_pod_follow_vm(spec, cluster, &vm, arena);
    spec->without_root |= transfer->status.without_root;
    spec->node = text_or(transfer->spec.node, NULL);
    if (claim->is_bound || spec->node) {
        spec->node_selector = NULL;
        spec->node_affinity = NULL;

        if (claim_is_local(cluster, claim) || spec->node)
            spec->tolerations = ANY_NO_SCHEDULE;
        return (struct obstacle){0};
    }

    if (transfer->spec.force_bind ||
        !storage_class_waits_for_consumer(cluster->caches, claim->storage_class))
        return (struct obstacle){0};
    if (has_vm && !disk_pod_bind_for_vm(spec, cluster, &vm, arena))
        return OBSTACLE(REASON_VOLUME_NEEDS_NODE,
                        "The disk would stay on the node of the upload, and no node suits "
                        "VirtualMachine \"%s\" now. Correct the VM, or add --node or --force-bind.",
                        vm.meta->name);
    if (has_vm || cluster_node_count(cluster) == 1)
        return (struct obstacle){0};
    return OBSTACLE(REASON_VOLUME_NEEDS_NODE,
                    "PersistentVolumeClaim \"%s\" binds on the node that first uses it, and no VM "
                    "names it yet. Create the VM first, with the runPolicy Manual; or add --node "
                    "NAME; or add --force-bind to take any node.",
                    claim->meta.name);
}
