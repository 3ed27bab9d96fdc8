#include "controller/vm/facts.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "cluster/dra_kinds.h"
#include "cluster/lookups.h"
#include "cluster/migratable.h"
#include "cluster/snapshots.h"
#include "cluster/spec_gap.h"
#include "cluster/suspension.h"
#include "cluster/volume_copies.h"
#include "controller/vm/binder.h"
#include "controller/vm/decide.h"
#include "controller/vm/disk_users.h"
#include "controller/vm/size_report.h"
#include "pod/binder_pod.h"
#include "pod/resumption.h"

/* A copy goes to where the VM can run, so a binder places an unbound claim first. */
static struct obstacle await_copies(const struct cluster *cluster, struct vm_facts *facts)
{
    const struct awaited_copy awaited = awaited_copy_of(cluster, facts->seen.vm);

    if (!awaited.claim)
        return (struct obstacle){0};
    if (awaited.must_bind) {
        facts->resolved.awaits_binding = true;
        facts->resolved.unbound_volume = awaited.claim->meta.name;
    }
    return copy_obstacle(facts->seen.vm, awaited.claim, &facts->arena);
}

static struct obstacle resolve(const struct cluster *cluster, struct vm_facts *facts)
{
    const struct vm_record *vm = facts->seen.vm;
    const struct resolve_context context = cluster_resolve_context(cluster);
    CLEANUP(faults) struct faults faults = {0};
    CLEANUP(json) json_object *json = packed_json_parse(vm->source);
    struct error err;

    if (vm_decode(json, &vm->meta, &facts->spec, &facts->arena, &err) < 0)
        return (struct obstacle){REASON_INVALID_SPEC,
                                 arena_strdup(&facts->arena, error_text(&err))};
    facts->spec.has_booted = vm->status.first_boot_at != 0;
    facts->spec.kept_size = vm_suspended_size(&vm->status);

    const struct obstacle no_creation = vm_volume_creation_obstacle(&vm->status);
    const struct obstacle obstacle =
        vm_resolve(&facts->spec, &context, &facts->resolved, &faults, &facts->arena);
    if (!obstacle.reason)
        return await_copies(cluster, facts);
    if (obstacle.reason == REASON_CREATING_VOLUME && vm_copy_fault(&vm->status).reason)
        return vm_copy_fault(&vm->status);
    return obstacle.reason == REASON_CREATING_VOLUME && no_creation.reason ? no_creation : obstacle;
}

/* Claims are attached in name order, so that two VMs that want the same claims cannot each get
 * some. */
static void observe_claims(const struct cluster *cluster, struct vm_facts *facts)
{
    CLEANUP(string_list) struct string_list names = {0};

    vm_record_claims(facts->seen.vm, &names);
    for (size_t i = 0; i < names.len; i++) {
        const struct gpu_claim *claim =
            kube_cache_find(cluster->claims, facts->seen.vm->meta.namespace, names.items[i]);

        if (!text_equal(claim->status.attached.pod_uid, facts->seen.pod->meta.uid)) {
            facts->seen.next_claim = claim;
            return;
        }
    }
}

/* A restore may overwrite a claim's status under a guest that has started since. */
static const struct gpu_claim *find_detached_claim(const struct cluster *cluster,
                                                   struct vm_facts *facts)
{
    CLEANUP(string_list) struct string_list keys = {0};
    const struct vm_record *vm = facts->seen.vm;
    const struct pod_record *pod = facts->seen.pod;

    if (spec_gap_of(vm, pod) == SPEC_GAP_FIXED)
        return NULL;

    vm_record_claim_keys(vm, &keys);
    for (size_t i = 0; i < keys.len; i++) {
        const struct gpu_claim *claim = kube_cache_get(cluster->claims, keys.items[i]);

        if (!claim || claim->status.attached.pod_uid || claim->meta.deleting ||
            !gpu_claim_holds(claim))
            continue;
        if (text_equal(claim->status.node, pod->node) && strstr(pod->holds, claim->meta.uid))
            return claim;
    }
    return NULL;
}

static void observe_released_claim(const struct cluster *cluster, struct vm_facts *facts)
{
    struct obstacle in_use = disks_obstacle(cluster, &facts->resolved, &facts->arena);

    if (in_use.reason)
        facts->seen.obstacle = in_use;
    else
        facts->seen.awaits_released_claim = true;
}

static void observe_binding(struct vm_facts *facts)
{
    facts->seen.awaits_binding = true;
    facts->seen.obstacle =
        binder_explain(&facts->seen, facts->resolved.unbound_volume, &facts->arena);
}

static struct obstacle find_volume_wait(const struct cluster *cluster, const struct vm_record *vm,
                                        struct arena *arena)
{
    CLEANUP(string_list) struct string_list keys = {0};

    string_list_split(&keys, text_or(vm->related_keys, ""), " ");
    for (size_t i = 0; i < keys.len; i++) {
        const struct related *claim =
            kube_cache_get(cluster->related[RELATED_VOLUME_CLAIM], keys.items[i]);

        if (claim && claim->selected_node)
            return OBSTACLE(REASON_WAITING_FOR_VOLUME,
                            "PersistentVolumeClaim \"%s\" is being provisioned or filled for node "
                            "%s.",
                            claim->meta.name, claim->selected_node);
    }
    return (struct obstacle){0};
}

/* The scheduler says nothing of a pod whose ResourceClaim does not exist. */
static struct obstacle find_resource_claim_wait(const struct cluster *cluster,
                                                const struct pod_record *pod)
{
    if (!pod->lacks_gpu_addresses ||
        kube_cache_by_index(cluster->resource_claims, RESOURCE_CLAIMS_BY_POD, pod->meta.uid))
        return (struct obstacle){0};
    return (struct obstacle){REASON_WAITING_FOR_RESOURCE_CLAIM,
                             "Kubernetes has not made the ResourceClaim for the VM's GPUs. A quota "
                             "or a policy may refuse it; the pod's Events say so."};
}

static const char *find_saved_node(const struct cluster *cluster, const struct pod_record *pod)
{
    for (size_t i = 0; i < cluster->catalog.len; i++) {
        const struct gpu_class *class = cluster->catalog.classes[i];
        const char *node = saved_node_of(cluster, class);

        if (node && resource_counts_get(pod->requests, class->slot_resource) > 0)
            return node;
    }
    return NULL;
}

static bool node_is_not_ready(const struct cluster *cluster, const struct pod_record *pod)
{
    const struct node_record *node =
        pod && pod->node ? kube_cache_get(cluster->nodes, pod->node) : NULL;

    return node && node->not_ready;
}

static bool has_live_pod(const struct vm_observed *seen)
{
    const struct pod_record *pod = seen->pod;

    return pod && text_equal(pod->meta.uid, seen->vm->status.pod_uid) && !pod->meta.deleting &&
           !pod->ended && !pod->outcome.reason;
}

/* With no run, a pod under the second name counts too: it is the last run's, or a restored copy.
 * It goes first if it runs a guest and the other does not, as after the loss of the status. */
static const struct pod_record *find_pod(const struct cluster *cluster, const struct vm_record *vm)
{
    const struct pod_record *pod = kube_cache_find(cluster->pods, vm->meta.namespace, vm->pod_name);
    const struct pod_record *second = vm->status.pod_uid ? NULL : vm_other_pod_of(cluster, vm);

    if (!second || !second->run_uid)
        return pod;
    return !pod || (second->guest_started && !pod->guest_started) ? second : pod;
}

void vm_facts_gather(const struct cluster *cluster, const struct vm_record *vm,
                     struct vm_facts *facts)
{
    const struct pod_record *deleted_pod = map_get(&cluster->deleted_pods, vm->meta.key);
    struct vm_observed *seen = &facts->seen;

    seen->vm = vm;
    seen->pod = find_pod(cluster, vm);
    if (seen->pod)
        seen->unmigratable = vm_migration_obstacle(cluster, vm, seen->pod, &facts->arena);
    seen->node_not_ready = node_is_not_ready(cluster, seen->pod);
    seen->guest_report = guest_report_of(cluster->guest_reports, vm, seen->pod);
    seen->is_too_old_for_snapshot =
        seen->pod && snapshots_wait_for_restart(cluster->caches, &vm->meta, &seen->pod->meta);
    seen->now = clock_wall_seconds();
    seen->slow_start_seconds = cluster->settings.slow_start_ms / SECOND_MS;
    if (deleted_pod && text_equal(deleted_pod->meta.uid, vm->status.pod_uid))
        seen->deleted_pod = deleted_pod;
    if (seen->pod && seen->pod->has_own_gate)
        seen->disks = disks_contest(cluster, seen->pod);
    if (seen->pod && seen->pod->node && seen->pod->holds)
        seen->next_claim = find_detached_claim(cluster, facts);
    if (seen->pod && !seen->pod->node)
        seen->volume_wait = find_volume_wait(cluster, vm, &facts->arena);
    if (seen->pod && !seen->pod->node && !seen->volume_wait.reason)
        seen->volume_wait = find_resource_claim_wait(cluster, seen->pod);
    if (seen->pod && seen->pod->wait.reason == REASON_WAITING_FOR_GPU)
        seen->saved_node = find_saved_node(cluster, seen->pod);
    if (!vm->status.pod_uid)
        seen->binder = kube_cache_find(cluster->pods, vm->meta.namespace,
                                       binder_pod_name(vm->meta.name, &facts->arena));
    if (vm->status.power_action == POWER_SUSPEND && has_live_pod(seen))
        seen->new_suspension = suspension_begin(cluster, vm, seen->pod, seen->now, &facts->arena);
    if (!vm_needs_resolving(seen))
        return;

    seen->obstacle = suspension_misfit(cluster, vm, &facts->arena);
    if (seen->obstacle.reason)
        return;

    seen->obstacle = resolve(cluster, facts);
    facts->resolved.suspension = vm->status.suspension;
    resumption_plan(vm->status.suspension, &facts->resolved.plan);
    seen->holds = facts->resolved.holds;
    facts->resolved.plan.has_booted = facts->spec.has_booted;
    if (seen->pod && !seen->obstacle.reason)
        observe_claims(cluster, facts);
    else if (!seen->obstacle.reason)
        seen->obstacle = disks_obstacle(cluster, &facts->resolved, &facts->arena);
    else if (facts->resolved.awaits_released_claim)
        observe_released_claim(cluster, facts);
    else if (facts->resolved.awaits_binding && !seen->pod)
        observe_binding(facts);
}

void vm_facts_cleanup(struct vm_facts *facts)
{
    arena_cleanup(&facts->arena);
}
