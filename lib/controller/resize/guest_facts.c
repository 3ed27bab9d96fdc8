#include "controller/resize/guest_facts.h"

#include "cluster/lookups.h"
#include "cluster/namespace_limits.h"
#include "pod/vm_pod.h"
#include "resolve/launcher_size.h"
#include "resolve/share_size.h"

static struct obstacle resolve(const struct cluster *cluster, const struct vm_record *record,
                               const struct guest_size_note *note, struct resolved_vm *ret,
                               struct arena *arena)
{
    const struct resolve_context context = cluster_resolve_context(cluster);
    CLEANUP(json) json_object *json = packed_json_parse(record->source);
    struct vm *vm = ARENA_NEW(arena, struct vm);
    struct error err;

    if (vm_decode(json, &record->meta, vm, arena, &err) < 0)
        return OBSTACLE(REASON_INVALID_SPEC, "%s", error_text(&err));
    vm->has_booted = true;
    vm->kept_size = (struct vm_kept_size){note->vcpus, note->memory_mib};
    return vm_resolve_running(vm, &context, ret, arena);
}

/* A launcher can make the controller give its pod no more than the VM's own maximum. */
static bool read_result(const char *text, const struct plan *plan, struct resize_result *ret,
                        struct arena *arena)
{
    CLEANUP(json) json_object *json = json_from_text(text);
    const struct plan largest = plan_at_largest(plan);
    struct resize_result result = {0};
    struct error ignored;

    if (fields_decode(json, resize_result_fields, &result, arena, &ignored) < 0)
        return false;
    if (result.vcpus < 1 || result.vcpus > plan_vcpus(&largest) || result.boot_mib < 1 ||
        MIN(result.memory_mib, result.offered_mib) < result.boot_mib ||
        MAX(result.memory_mib, result.offered_mib) > largest.memory_mib)
        return false;

    result.refusal = channel_clean_text(result.refusal, arena);
    *ret = result;
    return true;
}

static void read_answer(const struct launcher_answer *answer, const struct plan *plan,
                        struct resize_observed *seen, struct arena *arena)
{
    CLEANUP(json) json_object *order = json_from_text(answer->arguments);
    struct resize_result last = {0};

    seen->request_count = answer->request_count;
    seen->ask_again_at = answer->ask_again_at;
    seen->was_allowed_to_grow = jget_bool(order, "mayGrow");
    seen->failure = answer->error ? answer->message : "its answer is impossible";

    if (answer->error == CHANNEL_UNSUPPORTED)
        seen->launcher = LAUNCHER_OUTDATED;
    else if (answer->error || !read_result(answer->result, plan, &seen->guest, arena))
        seen->launcher = LAUNCHER_UNREACHABLE;
    else
        seen->launcher = LAUNCHER_ANSWERED;

    seen->is_standing_still = read_result(answer->last_result, plan, &last, arena) &&
                              last.offered_mib == seen->guest.offered_mib &&
                              last.memory_mib == seen->guest.memory_mib;
}

/* A pod cannot lose a limit, so one that a new pod would lack still has to allow the new size. */
static void keep_limits(struct compute_amounts *need, struct compute_amounts asked,
                        const struct resolved_vm *resolved)
{
    const struct launcher_size size = launcher_size_of(resolved);

    if (asked.cpu_limit && !need->cpu_limit)
        need->cpu_limit = MAX(asked.cpu_limit, MAX(size.cpu_milli, need->cpu_request));
    if (asked.memory_limit && !need->memory_limit)
        need->memory_limit = MAX(asked.memory_limit, MAX(size.memory_bytes, need->memory_request));
}

/* A pod that its class's share has shrunk under may stay as large as it is, but may not grow. */
static void hold_to_share(struct resolved_vm *resolved, struct resize_observed *seen,
                          struct arena *arena)
{
    const struct compute_amounts asked = seen->pod->asked;

    if (resolved->share.sets[SHARE_CPU])
        seen->need.cpu_request = asked.cpu_request;
    if (seen->need.cpu_request <= asked.cpu_request)
        resolved->share.excess[SHARE_CPU] = NULL;
    if (seen->need.memory_request <= asked.memory_request)
        resolved->share.excess[SHARE_MEMORY] = NULL;
    if (!seen->obstacle.reason)
        seen->obstacle = share_obstacle(resolved, arena);
}

/* The pod needs what a new pod would get, were its guest as large as this one is or is to be. */
static void find_need(const struct cluster *cluster, struct resolved_vm resolved,
                      struct resize_observed *seen, struct arena *arena)
{
    const struct resize_result *guest = &seen->guest;
    struct plan *plan = &resolved.plan;

    plan->cores_per_socket = MAX(seen->vcpus, guest->vcpus);
    plan->sockets = 1;
    plan->threads_per_core = 1;
    plan->gains_sockets = false;
    plan->memory_mib = MAX(seen->memory_mib, MAX(guest->memory_mib, guest->offered_mib));
    seen->obstacle = namespace_check_size(cluster, &resolved, arena);

    CLEANUP(json) json_object *pod = vm_pod_build(&resolved);
    fit_to_namespace(cluster, pod, &resolved);
    json_object *launcher = jfind(jget(pod, "spec.containers"), "name", LAUNCHER_CONTAINER);
    seen->need = compute_amounts_of(jget(launcher, "resources"));
    hold_to_share(&resolved, seen, arena);
    keep_limits(&seen->need, seen->pod->asked, &resolved);
}

void resize_gather(const struct cluster *cluster, const struct vm_record *vm,
                   const struct launcher_answer *answer, struct resize_observed *seen,
                   struct arena *arena)
{
    int64_t noted_mib = seen->note->memory_mib;
    struct resolved_vm resolved;

    seen->guest = (struct resize_result){seen->note->vcpus, noted_mib, noted_mib, noted_mib};
    seen->obstacle = resolve(cluster, vm, seen->note, &resolved, arena);
    if (seen->obstacle.reason)
        return;

    seen->vcpus = plan_vcpus(&resolved.plan);
    seen->memory_mib = resolved.plan.memory_mib;
    seen->is_paused = vm->status.paused;
    if (!answer)
        return;
    read_answer(answer, &resolved.plan, seen, arena);
    if (seen->launcher != LAUNCHER_UNREACHABLE)
        find_need(cluster, resolved, seen, arena);
}
