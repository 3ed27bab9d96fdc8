#include "controller/queue/snapshot.h"

#include "base/text.h"
#include "cluster/budget.h"
#include "cluster/demand.h"
#include "cluster/dra_kinds.h"
#include "cluster/lookups.h"
#include "controller/queue/migrations.h"
#include "controller/queue/saving.h"
#include "plan/resources.h"

/* A claim whose holder is refused keeps its place this long after losing a hold, because a quota
 * may still count the old holder. */
enum {
    REFUSED_KEEPS_PLACE_SECONDS = 60
};

/* An autoscaler that can add a node for a claim has usually done so after this long. */
enum {
    SCALE_UP_SECONDS = 600
};

void queue_snapshot_look_again(struct queue_snapshot *snapshot, int64_t at)
{
    snapshot->look_again_at = snapshot->look_again_at ? MIN(snapshot->look_again_at, at) : at;
}

static const char *copy(struct queue_snapshot *snapshot, const char *text)
{
    return arena_strdup(&snapshot->arena, text);
}

/* A holder is on its way out as soon as its claim is, which is a moment before its own deletion. */
static bool is_leaving(const struct cluster *cluster, const struct pod_record *pod)
{
    const struct gpu_claim *claim = claim_of_holder(cluster, pod);

    if (pod->meta.deleting)
        return true;
    return claim && !claim->status.attached.pod_uid &&
           (claim->meta.deleting || claim->status.phase == CLAIM_RELEASED);
}

static void count_shares(const struct cluster *cluster, const char *node,
                         const struct gpu_class *class, struct stock *stock)
{
    MAP_FOREACH(entry, kube_cache_by_index(cluster->pods, PODS_BY_NODE, node)) {
        const struct pod_record *pod = entry->value;
        int64_t slots = resource_counts_get(pod->requests, class->slot_resource);

        if (slots == 0)
            continue;
        stock->leaving += is_leaving(cluster, pod) ? slots : 0;
        stock->smallest_share = stock->smallest_share ? MIN(stock->smallest_share, slots) : slots;
        if (!stock->taken_since || pod->scheduled_at < stock->taken_since)
            stock->taken_since = pod->scheduled_at;
    }
}

static struct supply *supply_of(struct queue_snapshot *snapshot, const struct gpu_class *class)
{
    const struct cluster *cluster = snapshot->cluster;
    const struct node_table *nodes = snapshot->queue.nodes;
    struct supply *supply = map_get(&snapshot->supplies, class->meta.name);

    if (supply)
        return supply;

    struct gpu_demand unbound = demand_on(cluster, NO_NODE, class);
    supply = ARENA_NEW(&snapshot->arena, struct supply);
    supply->placement = class->placement;
    supply->save_up_after = class->save_up_after;
    supply->pods_wait = unbound.slots > unbound.unsettled_slots;
    supply->stock = arena_alloc(&snapshot->arena, nodes->len, sizeof(struct stock));
    for (size_t i = 0; i < nodes->len; i++) {
        const char *name = nodes->entries[i].name;
        const struct node_record *node = name ? kube_cache_get(cluster->nodes, name) : NULL;
        struct stock *stock = &supply->stock[i];

        stock->gpus = node ? gpus_on(cluster, node, class) : 0;
        stock->lists_gpus = node && node_lists_gpus(cluster, node, class);
        stock->lacks_kvm = node && !cluster->settings.emulation &&
                           resource_counts_get(node->allocatable, RESOURCE_KVM) == 0;
        if (stock->gpus == 0)
            continue;
        stock->free = slots_free(stock->gpus, demand_on(cluster, name, class), unbound);
        count_shares(cluster, name, class, stock);
    }
    map_put(&snapshot->supplies, class->meta.name, supply);
    return supply;
}

static bool has_long_had_room(const struct queue_snapshot *snapshot, const struct gpu_claim *claim)
{
    const struct turn_record *last = turn_of(snapshot->cluster, claim);

    return last && last->has_room_since && snapshot->now >= last->has_room_since + STALL_SECONDS;
}

/* The node that a holder has got, or NULL. The scheduler allocates the cards of a DRA class a
 * moment before it gives the holder its node, and they count as taken from then on. */
static const char *landing_node(const struct cluster *cluster, const struct pod_record *holder)
{
    if (!holder || holder->node || !holder->resource_claim)
        return holder ? holder->node : NULL;

    const struct resource_claim *devices =
        kube_cache_find(cluster->resource_claims, holder->meta.namespace, holder->resource_claim);
    return devices ? devices->node : NULL;
}

/* NULL for a claim whose class cannot be used. */
static struct queued_claim *queued_claim_with(struct queue_snapshot *snapshot,
                                              const struct gpu_claim *claim,
                                              const struct pod_record *candidate)
{
    struct queued_claim *queued = map_get(&snapshot->claims, claim->meta.uid);
    const struct gpu_class *class =
        gpu_catalog_find(&snapshot->cluster->catalog, claim->class_name);

    if (queued || claim->fault.message || !class || class->fault.message)
        return queued;

    queued = ARENA_NEW(&snapshot->arena, struct queued_claim);
    queued->uid = copy(snapshot, claim->meta.uid);
    queued->place = queue_place_of(claim);
    queued->place.key = copy(snapshot, queued->place.key);
    queued->place.ticket = copy(snapshot, queued->place.ticket);
    queued->count = claim->count;
    queued->supply = supply_of(snapshot, class);
    queued->match = matcher_ask_claim(snapshot->matcher, claim);
    queued->held_on = copy(snapshot, claim->status.node);
    queued->holds = gpu_claim_holds(claim) && !claim->meta.deleting;
    queued->is_skipped = snapshot->shortlist && gpu_claim_is_waiting(claim) &&
                         !map_get(&snapshot->shortlist->claims, claim->meta.key);
    queued->had_position = claim->status.position != NULL;
    queued->is_released = claim->status.phase == CLAIM_RELEASED;
    queued->stalled = (!candidate || candidate->wait.reason) && has_long_had_room(snapshot, claim);
    if (candidate) {
        queued->heading_for = copy(snapshot, candidate->destination);
        queued->nominated_on = copy(snapshot, candidate->nominated_node);
        queued->landed_on = copy(snapshot, landing_node(snapshot->cluster, candidate));
        queued->is_ungated = !candidate->has_own_gate;
        queued->was_refused = candidate->wait.reason && !candidate->gated;

        /* Only the scheduler knows whether the free cards meet a claim's selectors. */
        queued->stalled |= queued->was_refused && gpu_claim_choosing_field(claim);
    }
    map_put(&snapshot->claims, claim->meta.uid, queued);
    return queued;
}

static struct queued_claim *queued_claim_of(struct queue_snapshot *snapshot,
                                            const struct gpu_claim *claim)
{
    return queued_claim_with(snapshot, claim, holders_of(snapshot->cluster, claim).candidate);
}

static bool list_members(struct queue_snapshot *snapshot, const struct vm_record *vm,
                         struct claim_group *group)
{
    CLEANUP(string_list) struct string_list names = {0};

    vm_record_claims(vm, &names);
    group->members = arena_alloc(&snapshot->arena, names.len, sizeof(struct queued_claim *));
    for (; group->len < names.len; group->len++) {
        const struct gpu_claim *claim =
            kube_cache_find(snapshot->cluster->claims, vm->meta.namespace, names.items[group->len]);

        group->members[group->len] = claim ? queued_claim_of(snapshot, claim) : NULL;
        if (!group->members[group->len])
            return false;
    }
    return group->len > 0;
}

/* NULL if one of the VM's claims is missing or cannot be used. */
static struct claim_group *group_of(struct queue_snapshot *snapshot, const struct vm_record *record)
{
    struct claim_group *group = map_get(&snapshot->groups, record->meta.key);

    if (group)
        return group;

    group = ARENA_NEW(&snapshot->arena, struct claim_group);
    if (!list_members(snapshot, record, group))
        return NULL;

    group->vm_key = copy(snapshot, record->meta.key);
    group->vm_name = copy(snapshot, record->meta.name);
    group->created_at = record->meta.created_at;
    group->match = matcher_ask_vm(snapshot->matcher, record);
    map_put(&snapshot->groups, record->meta.key, group);
    return group;
}

/* Of the VMs that name the claim and restrict its node, one that is trying to start comes first. */
static const struct vm_record *vm_to_steer_by(const struct cluster *cluster,
                                              const struct gpu_claim *claim)
{
    const struct vm_record *chosen = NULL;

    MAP_FOREACH(entry, kube_cache_by_index(cluster->vms, VMS_BY_CLAIM_KEY, claim->meta.key)) {
        const struct vm_record *vm = entry->value;

        if (vm->restricts_nodes && (!chosen || vm->status.phase == VM_PENDING))
            chosen = vm;
    }
    return chosen;
}

static bool is_trying_to_start(const struct vm_record *vm)
{
    return vm->status.phase == VM_PENDING && !vm->meta.deleting;
}

/* The VMs that are trying to start decide where the claim may go. Without any, all VMs do. */
static void list_vms(struct queue_snapshot *snapshot, const struct gpu_claim *claim,
                     struct queued_claim *queued)
{
    const struct map *vms =
        kube_cache_by_index(snapshot->cluster->vms, VMS_BY_CLAIM_KEY, claim->meta.key);
    bool any_is_trying = false;

    MAP_FOREACH(entry, vms) {
        const struct vm_record *vm = entry->value;

        any_is_trying |= is_trying_to_start(vm);
        queued->shares_vm |= vm_record_has_several_claims(vm);
    }

    queued->vm_matches = arena_alloc(&snapshot->arena, vms ? vms->len : 0, sizeof(void *));
    MAP_FOREACH(entry, vms) {
        if (!any_is_trying || is_trying_to_start(entry->value))
            queued->vm_matches[queued->vm_count++] =
                matcher_ask_vm(snapshot->matcher, entry->value);
    }
}

/* If `at` is still to come, the snapshot is taken again then. */
static bool has_come(struct queue_snapshot *snapshot, int64_t at)
{
    if (snapshot->now < at)
        queue_snapshot_look_again(snapshot, at);
    return snapshot->now >= at;
}

/* A tool such as Kueue may keep its gate on a holder for days. The claim lets others pass
 * meanwhile. Davit's own gate goes first, since some tools act only once theirs is the last. */
static bool waits_for_other_gate(struct queue_snapshot *snapshot, const struct pod_record *holder)
{
    return holder && holder->gated && !holder->has_own_gate &&
           has_come(snapshot, holder->meta.created_at + STALL_SECONDS);
}

static bool is_in_queue(struct queue_snapshot *snapshot, const struct gpu_claim *claim,
                        const struct pod_record *candidate)
{
    int64_t place_kept_until = claim->status.queued_at + REFUSED_KEEPS_PLACE_SECONDS;

    if (gpu_catalog_check_order(&snapshot->cluster->catalog, claim->class_name, claim->count,
                                &snapshot->arena)
            .reason)
        return false;

    const struct gpu_class *class =
        gpu_catalog_find(&snapshot->cluster->catalog, claim->class_name);
    if (gpu_claim_choosing_field(claim) && !gpu_class_is_dra(class))
        return false;

    if (waits_for_other_gate(snapshot, candidate))
        return false;
    if (candidate || gpu_claim_reason(claim) != REASON_HOLDER_REFUSED)
        return true;
    return claim->status.bound_at && !has_come(snapshot, place_kept_until);
}

/* The last turn is newer than the status, which only a new leader needs. */
static void read_saving(struct queue_snapshot *snapshot, const struct gpu_claim *claim,
                        struct queued_claim *queued)
{
    int64_t begins_at = claim->status.queued_at + queued->supply->save_up_after;

    if (claim->count < 2 || !claim->status.ticket)
        return;
    if (snapshot->now < begins_at) {
        queued->may_save_up_at = begins_at;
        return;
    }

    const struct turn_record *last = turn_of(snapshot->cluster, claim);
    bool is_known = last && last->turn.kind != TURN_UNDECIDED;

    queued->may_save_up = true;
    queued->saving = is_known ? last->turn.saving : claim->status.saving;
    queued->saving.node = copy(snapshot, queued->saving.node);
    queued->may_change_saved_node =
        queued->saving.node && has_come(snapshot, saving_review_time(queued));
}

static void read_wait(const struct queue_snapshot *snapshot, const struct gpu_claim *claim,
                      struct queued_claim *queued)
{
    int64_t long_at = claim->status.queued_at ? claim->status.queued_at + SCALE_UP_SECONDS : 0;

    queued->has_waited_long = long_at && snapshot->now >= long_at;
    queued->waits_long_at = queued->has_waited_long ? 0 : long_at;
    queued->supply->last_queued_at = MAX(queued->supply->last_queued_at, queued->place.queued_at);
}

static void add_waiting(struct queue_snapshot *snapshot, const struct gpu_claim *claim,
                        struct skipped_claims skipped)
{
    const struct pod_record *candidate = holders_of(snapshot->cluster, claim).candidate;

    if (!is_in_queue(snapshot, claim, candidate))
        return;

    struct queued_claim *queued = queued_claim_with(snapshot, claim, candidate);
    if (!queued || queued->landed_on)
        return;

    const struct vm_record *vm = vm_to_steer_by(snapshot->cluster, claim);
    queued->group = vm ? group_of(snapshot, vm) : NULL;
    queued->skipped = skipped;
    read_wait(snapshot, claim, queued);
    read_saving(snapshot, claim, queued);
    list_vms(snapshot, claim, queued);
    snapshot->queue.waiting[snapshot->queue.waiting_count++] = queued;
}

static void list_waiting(struct queue_snapshot *snapshot, const struct map *claims)
{
    snapshot->queue.waiting =
        arena_alloc(&snapshot->arena, claims ? claims->len : 0, sizeof(void *));
    MAP_FOREACH(entry, claims)
        add_waiting(snapshot, entry->value, (struct skipped_claims){0});
}

static void list_shortlisted(struct queue_snapshot *snapshot)
{
    const struct map *listed = &snapshot->shortlist->claims;

    snapshot->queue.waiting = arena_alloc(&snapshot->arena, listed->len, sizeof(void *));
    MAP_FOREACH(entry, listed) {
        const struct gpu_claim *claim = kube_cache_get(snapshot->cluster->claims, entry->key);

        if (claim && gpu_claim_is_waiting(claim))
            add_waiting(snapshot, claim, *(const struct skipped_claims *)entry->value);
    }
}

static bool all_hold(const struct claim_group *group)
{
    for (size_t i = 0; i < group->len; i++) {
        if (!group->members[i]->holds)
            return false;
    }
    return true;
}

static void list_misplaced(struct queue_snapshot *snapshot, const struct map *vms)
{
    struct queue *queue = &snapshot->queue;

    queue->misplaced = arena_alloc(&snapshot->arena, vms ? vms->len : 0, sizeof(void *));
    MAP_FOREACH(entry, vms) {
        struct claim_group *group = group_of(snapshot, entry->value);

        if (group && all_hold(group))
            queue->misplaced[queue->misplaced_count++] = group;
    }
}

/* A released claim is of no use to a VM whose other claims are still in the queue. */
static bool waits_only_for_released(const struct cluster *cluster, const struct vm_record *vm)
{
    CLEANUP(string_list) struct string_list keys = {0};
    bool any_is_released = false;

    vm_record_claim_keys(vm, &keys);
    for (size_t i = 0; i < keys.len; i++) {
        const struct gpu_claim *claim = kube_cache_get(cluster->claims, keys.items[i]);

        if (!claim || gpu_claim_is_waiting(claim))
            return false;
        any_is_released |= claim->status.phase == CLAIM_RELEASED;
    }
    return any_is_released;
}

/* Those of `vms` that name one of `claims`. The caller cleans the result up. */
static struct map vms_naming(const struct cluster *cluster, const struct map *vms,
                             const struct map *claims)
{
    struct map found = {0};

    MAP_FOREACH(claim, claims) {
        MAP_FOREACH(vm, kube_cache_by_index(cluster->vms, VMS_BY_CLAIM_KEY, claim->key)) {
            if (map_get(vms, vm->key))
                map_put(&found, vm->key, vm->value);
        }
    }
    return found;
}

static void list_waking(struct queue_snapshot *snapshot, const struct map *vms)
{
    const struct cluster *cluster = snapshot->cluster;
    const struct map *released = kube_cache_by_index(cluster->claims, CLAIMS_RELEASED, ANY_NODE);
    struct queue *queue = &snapshot->queue;
    CLEANUP(map) struct map few_vms = {0};

    /* Every claim of a long queue may have a VM that waits, so start from the shorter list. */
    if (vms && (!released || released->len < vms->len)) {
        few_vms = vms_naming(cluster, vms, released);
        vms = &few_vms;
    }
    queue->waking = arena_alloc(&snapshot->arena, vms ? vms->len : 0, sizeof(void *));
    MAP_FOREACH(entry, vms) {
        bool is_waking = waits_only_for_released(snapshot->cluster, entry->value);
        struct claim_group *group = is_waking ? group_of(snapshot, entry->value) : NULL;

        if (group)
            queue->waking[queue->waking_count++] = group;
    }
}

static void add_migrating_claim(struct queue_snapshot *snapshot, const struct gpu_claim *claim,
                                struct migrating_group *group)
{
    const struct cluster *cluster = snapshot->cluster;
    const struct second_hold *hold = claim->status.second_hold;
    const struct pod_record *holder = holders_of(cluster, claim).second;
    const struct gpu_class *class = gpu_catalog_find(&cluster->catalog, claim->class_name);
    struct queued_claim *queued = queued_claim_of(snapshot, claim);

    if (!queued)
        return;
    group->members[group->len++] = (struct migrating_claim){
        .claim = queued,
        .match = matcher_ask_second_hold(snapshot->matcher, claim, group->uid),
        .node = copy(snapshot, hold ? hold->node : NULL),
        .has_landed = landing_node(cluster, holder) != NULL,
        .is_over_budget = !holder && budget_room_for(cluster, claim, class) > BUDGET_RECOUNTING,
    };
}

static void add_migrating_group(struct queue_snapshot *snapshot, const struct vm_record *vm)
{
    const struct migration_state *migration = vm->status.migration;
    const struct map *claims = kube_cache_by_index(
        snapshot->cluster->claims, CLAIMS_BY_ATTACHED_POD, text_or(migration->source_pod_uid, ""));

    if (!claims || !migration_seeks_target(migration))
        return;

    struct migrating_group group = {
        .uid = copy(snapshot, migration->uid),
        .since = migration->phase_since,
        .match = matcher_ask_vm(snapshot->matcher, vm),
        .ruled_out =
            arena_alloc(&snapshot->arena, migration->refused_node_count + 1, sizeof(char *)),
        .members = arena_alloc(&snapshot->arena, claims->len, sizeof(struct migrating_claim)),
    };
    group.ruled_out[group.ruled_out_count++] = copy(snapshot, migration->source_node);
    for (size_t i = 0; i < migration->refused_node_count; i++)
        group.ruled_out[group.ruled_out_count++] = copy(snapshot, migration->refused_nodes[i]);
    MAP_FOREACH(entry, claims)
        add_migrating_claim(snapshot, entry->value, &group);
    if (group.len > 0)
        snapshot->queue.migrating[snapshot->queue.migrating_count++] = group;
}

static void list_migrating(struct queue_snapshot *snapshot, const struct map *vms)
{
    struct queue *queue = &snapshot->queue;

    queue->migrating = arena_alloc(&snapshot->arena, vms ? vms->len : 0, sizeof(*queue->migrating));
    MAP_FOREACH(entry, vms)
        add_migrating_group(snapshot, entry->value);
    migrating_groups_sort(queue);
}

void queue_snapshot_take(struct queue_snapshot *snapshot, const struct cluster *cluster,
                         struct matcher *matcher, const struct shortlist *shortlist, int64_t now)
{
    const struct map *claims = kube_cache_by_index(cluster->claims, CLAIMS_SEEKING, ANY_NODE);
    const struct map *vms = kube_cache_by_index(cluster->vms, VMS_BY_STATE, VM_CLAIMS_MISPLACED);
    const struct map *waiting_vms =
        kube_cache_by_index(cluster->vms, VMS_BY_STATE, VM_WAITS_FOR_CLAIM);
    const struct map *migrating_vms = kube_cache_by_index(cluster->vms, VMS_BY_STATE, VM_MIGRATING);

    snapshot->cluster = cluster;
    snapshot->now = now;
    snapshot->queue.now = now;
    snapshot->matcher = matcher;
    snapshot->queue.nodes = matcher_begin(matcher, claims || vms || waiting_vms || migrating_vms);
    snapshot->shortlist = shortlist;
    if (shortlist) {
        matcher_keep_other_answers(matcher);
        list_shortlisted(snapshot);
    } else {
        list_waiting(snapshot, claims);
    }
    list_misplaced(snapshot, vms);
    list_waking(snapshot, waiting_vms);
    list_migrating(snapshot, migrating_vms);
}

void queue_snapshot_cleanup(struct queue_snapshot *snapshot)
{
    map_cleanup(&snapshot->claims);
    map_cleanup(&snapshot->supplies);
    map_cleanup(&snapshot->groups);
    queue_cleanup(&snapshot->queue);
    arena_cleanup(&snapshot->arena);
}
