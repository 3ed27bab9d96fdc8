#include "controller/vm/disk_users.h"

#include "base/text.h"
#include "cluster/suspension.h"
#include "cluster/transfers.h"
#include "cluster/volume_copies.h"
#include "pod/vm_pod.h"

size_t disks_use_count(const struct resolved_vm *resolved)
{
    return resolved->plan.disk_count + resolved->plan.hot_disks.len +
           (resolved->plan.state_claim ? 1 : 0);
}

struct disk_use disks_use(const struct resolved_vm *resolved, size_t index)
{
    size_t fixed_count = resolved->plan.disk_count;

    if (index == fixed_count + resolved->plan.hot_disks.len)
        return (struct disk_use){resolved->plan.state_claim, true};
    if (index >= fixed_count) {
        const struct hot_disk *hot = &resolved->plan.hot_disks.items[index - fixed_count];

        return (struct disk_use){hot->claim_name, !hot->read_only, true};
    }

    const struct plan_disk *disk = &resolved->plan.disks[index];

    return (struct disk_use){vm_pvc_name_of(resolved->vm, disk->name), plan_disk_is_written(disk)};
}

bool disks_conflict(const struct resolved_vm *resolved, struct disk_use use)
{
    for (size_t i = 0; i < disks_use_count(resolved); i++) {
        if (disk_uses_conflict(disks_use(resolved, i), use))
            return true;
    }
    return false;
}

static bool is_pod_of(const struct vm *vm, const char *pod_name, struct arena *arena)
{
    const char *first = vm_pod_name(vm->meta->name, arena);

    return text_equal(pod_name, first) || text_equal(pod_name, vm_pod_other_name(first, arena));
}

struct obstacle disks_obstacle(const struct cluster *cluster, const struct resolved_vm *resolved,
                               struct arena *arena)
{
    const struct vm *vm = resolved->vm;

    for (size_t i = 0; i < disks_use_count(resolved); i++) {
        const struct disk_use use = disks_use(resolved, i);

        if (!use.claim_name)
            continue;

        const struct obstacle transfer =
            transfer_obstacle(cluster, vm->meta->namespace, use, arena);
        if (transfer.reason)
            return transfer;

        const struct obstacle suspended =
            suspension_disk_obstacle(cluster, vm->meta->namespace, use, vm->meta->uid, arena);
        if (suspended.reason)
            return suspended;

        const struct obstacle ending = copy_ending_obstacle(cluster, vm->meta, use, arena);
        if (ending.reason)
            return ending;

        const struct pod_record *rival = disk_first_rival(cluster, vm->meta->namespace, use, NULL);
        if (rival && rival->is_disk_pod && is_pod_of(vm, rival->meta.owner.name, arena))
            return OBSTACLE(REASON_STARTING, "The last run's disk pod %s has yet to end.",
                            rival->meta.name);
        if (rival)
            return disk_rival_obstacle(rival, use.claim_name, arena);
    }
    return (struct obstacle){0};
}
