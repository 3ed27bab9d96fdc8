#include "controller/survey.h"

#include "base/text.h"
#include "controller/demand.h"
#include "controller/lookups.h"
#include "pod/holder_pod.h"
#include "resolve/node_constraints.h"

/* A quota may still count the holder that a claim has just lost. */
enum {
    REFUSED_KEEPS_PLACE_SECONDS = 60
};

void survey_look_again(struct survey *survey, int64_t at)
{
    survey->look_again_at = survey->look_again_at ? MIN(survey->look_again_at, at) : at;
}

static struct node_rules keep_rules(struct survey *survey, json_object *pod_spec)
{
    jappend(survey->kept, pod_spec);
    return node_rules_of(pod_spec);
}

static void list_nodes(struct survey *survey)
{
    const struct map *nodes = kube_cache_all(survey->controller->nodes.cache);
    struct market *market = &survey->market;

    market->nodes = arena_alloc(&survey->arena, nodes->len, sizeof(struct node_traits *));
    MAP_FOREACH(entry, nodes) {
        const struct node_record *node = entry->value;
        if (node->traits.name)
            market->nodes[market->node_count++] = &node->traits;
    }
}

static struct supply *supply_of(struct survey *survey, const struct gpu_class *class)
{
    const struct controller *controller = survey->controller;
    struct supply *supply = map_get(&survey->supplies, class->meta.name);

    if (supply)
        return supply;

    struct gpu_demand unbound = demand_on(controller, NO_NODE, class);
    supply = ARENA_NEW(&survey->arena, struct supply);
    supply->class = class;
    supply->pods_wait = unbound.slots > unbound.unsettled_slots;
    supply->stock = arena_alloc(&survey->arena, survey->market.node_count, sizeof(struct stock));
    for (size_t i = 0; i < survey->market.node_count; i++) {
        const char *name = survey->market.nodes[i]->name;
        const struct node_record *node = kube_cache_get(controller->nodes.cache, name);
        struct stock *stock = &supply->stock[i];

        stock->gpus = amounts_count(node->allocatable, class->resource);
        if (stock->gpus > 0)
            stock->free = slots_free(stock->gpus, demand_on(controller, name, class), unbound);
    }
    map_put(&survey->supplies, class->meta.name, supply);
    return supply;
}

/* NULL for a claim whose class cannot be used. */
static struct seeker *seeker_of(struct survey *survey, const struct gpu_claim *claim)
{
    struct seeker *seeker = map_get(&survey->seekers, claim->meta.uid);
    const struct gpu_class *class =
        gpu_catalog_find(&survey->controller->catalog, claim->class_name);

    if (seeker || claim->fault.message || !class || class->fault.message)
        return seeker;

    const struct pod_record *candidate = holders_of(survey->controller, claim).candidate;
    seeker = ARENA_NEW(&survey->arena, struct seeker);
    seeker->claim = claim;
    seeker->supply = supply_of(survey, class);
    seeker->rules = keep_rules(survey, holder_placement(claim, class));
    if (candidate) {
        seeker->heading_for = candidate->destination;
        seeker->landed_on = candidate->node;
        seeker->stalled = candidate->wait.reason != REASON_NONE;
    }
    map_put(&survey->seekers, claim->meta.uid, seeker);
    return seeker;
}

static bool list_members(struct survey *survey, const struct vm_record *vm, struct party *party)
{
    CLEANUP(string_list) struct string_list names = {0};

    vm_record_claims(vm, &names);
    party->members = arena_alloc(&survey->arena, names.len, sizeof(struct seeker *));
    for (; party->len < names.len; party->len++) {
        const struct gpu_claim *claim = kube_cache_find(
            survey->controller->claims.cache, vm->meta.namespace, names.items[party->len]);

        party->members[party->len] = claim ? seeker_of(survey, claim) : NULL;
        if (!party->members[party->len])
            return false;
    }
    return party->len > 0;
}

/* NULL if the VM could not start wherever its claims were. */
static struct party *party_of(struct survey *survey, const struct vm_record *record)
{
    struct party *party = map_get(&survey->parties, record->meta.key);

    if (party)
        return party;

    const struct resolve_context context = controller_resolve_context(survey->controller);
    CLEANUP(json) json_object *json = json_from_text(record->text);
    struct error ignored;
    struct vm vm;

    party = ARENA_NEW(&survey->arena, struct party);
    if (!list_members(survey, record, party) ||
        vm_decode(json, &record->meta, &vm, &survey->arena, &ignored) < 0)
        return NULL;

    party->vm = &record->meta;
    party->rules = keep_rules(survey, vm_reach(&vm, &context));
    map_put(&survey->parties, record->meta.key, party);
    return party;
}

/* One that is trying to start, if there is one. */
static const struct vm_record *vm_to_steer_by(const struct controller *controller,
                                              const struct gpu_claim *claim)
{
    const struct vm_record *chosen = NULL;

    MAP_FOREACH(entry,
                kube_cache_by_index(controller->vms.cache, VMS_BY_CLAIM_KEY, claim->meta.key)) {
        const struct vm_record *vm = entry->value;

        if (vm->is_choosy && (!chosen || vm->status.phase == VM_PENDING))
            chosen = vm;
    }
    return chosen;
}

static bool is_in_line(struct survey *survey, const struct gpu_claim *claim)
{
    int64_t place_kept_until = claim->status.queued_at + REFUSED_KEEPS_PLACE_SECONDS;

    if (gpu_catalog_check_order(&survey->controller->catalog, claim->class_name, claim->count,
                                &survey->arena)
            .reason)
        return false;
    if (gpu_claim_reason(claim) != REASON_HOLDER_REFUSED ||
        holders_of(survey->controller, claim).candidate)
        return true;
    if (!claim->status.bound_at || survey->now >= place_kept_until)
        return false;
    survey_look_again(survey, place_kept_until);
    return true;
}

static void list_waiting(struct survey *survey, const struct map *claims)
{
    struct market *market = &survey->market;

    market->waiting = arena_alloc(&survey->arena, claims ? claims->len : 0, sizeof(void *));
    MAP_FOREACH(entry, claims) {
        const struct gpu_claim *claim = entry->value;
        struct seeker *seeker = is_in_line(survey, claim) ? seeker_of(survey, claim) : NULL;

        if (!seeker || seeker->landed_on)
            continue;

        const struct vm_record *vm = vm_to_steer_by(survey->controller, claim);
        seeker->party = vm ? party_of(survey, vm) : NULL;
        market->waiting[market->waiting_count++] = seeker;
    }
}

static bool all_hold(const struct party *party)
{
    for (size_t i = 0; i < party->len; i++) {
        const struct gpu_claim *claim = party->members[i]->claim;

        if (!gpu_claim_holds(claim) || claim->meta.deleting)
            return false;
    }
    return true;
}

static void list_stranded(struct survey *survey, const struct map *vms)
{
    struct market *market = &survey->market;

    market->stranded = arena_alloc(&survey->arena, vms ? vms->len : 0, sizeof(void *));
    MAP_FOREACH(entry, vms) {
        struct party *party = party_of(survey, entry->value);

        if (party && all_hold(party))
            market->stranded[market->stranded_count++] = party;
    }
}

void survey_take(struct survey *survey, struct controller *controller, int64_t now)
{
    const struct map *claims =
        kube_cache_by_index(controller->claims.cache, CLAIMS_SEEKING, ANY_NODE);
    const struct map *vms = kube_cache_by_index(controller->vms.cache, VMS_BY_STATE, VM_STRANDED);

    survey->controller = controller;
    survey->now = now;
    survey->kept = json_object_new_array();
    if (claims || vms)
        list_nodes(survey);
    list_waiting(survey, claims);
    list_stranded(survey, vms);
}

void survey_cleanup(struct survey *survey)
{
    map_cleanup(&survey->seekers);
    map_cleanup(&survey->supplies);
    map_cleanup(&survey->parties);
    json_object_put(survey->kept);
    arena_cleanup(&survey->arena);
}
