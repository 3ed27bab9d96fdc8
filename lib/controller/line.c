#include "controller/line.h"

#include <string.h>

#include "base/text.h"

#define NOWHERE SIZE_MAX

enum rank {
    RANK_ATTACHED, /* A guest is using the GPUs that it has no holder for. */
    RANK_LOST,
    RANK_NEW
};

/* Of two, the one with the greater first difference is better. */
struct merit {
    int64_t points[4];
};

static enum rank rank_of(const struct gpu_claim *claim)
{
    if (claim->status.attached.pod_uid)
        return RANK_ATTACHED;
    return claim->status.bound_at ? RANK_LOST : RANK_NEW;
}

static int compare_numbers(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

/* A claim that has no ticket yet stands where its ticket will put it. */
int line_compare(const struct gpu_claim *a, const struct gpu_claim *b)
{
    int order = compare_numbers(rank_of(a), rank_of(b));

    if (order == 0)
        order = compare_numbers(a->status.ticket ? a->status.queued_at : a->meta.created_at,
                                b->status.ticket ? b->status.queued_at : b->meta.created_at);
    if (order == 0)
        order = kube_version_compare(text_or(a->status.ticket, a->meta.resource_version),
                                     text_or(b->status.ticket, b->meta.resource_version));
    return order != 0 ? order : strcmp(a->meta.key, b->meta.key);
}

static int compare_places(const void *a, const void *b)
{
    return line_compare((*(struct seeker *const *)a)->claim, (*(struct seeker *const *)b)->claim);
}

static int compare_ages(const void *left, const void *right)
{
    const struct kube_object *a = (*(struct party *const *)left)->vm;
    const struct kube_object *b = (*(struct party *const *)right)->vm;
    int order = compare_numbers(a->created_at, b->created_at);

    return order != 0 ? order : strcmp(a->key, b->key);
}

/* The name breaks ties, so that the choice does not depend on the order of the nodes. */
static bool is_better(const struct market *market, size_t node, struct merit merit, size_t rival,
                      struct merit rival_merit)
{
    if (rival == NOWHERE)
        return true;
    for (size_t i = 0; i < ARRAY_LEN(merit.points); i++) {
        if (merit.points[i] != rival_merit.points[i])
            return merit.points[i] > rival_merit.points[i];
    }
    return strcmp(market->nodes[node]->name, market->nodes[rival]->name) < 0;
}

static int64_t snugness(const struct supply *supply, size_t node)
{
    int64_t free = supply->stock[node].free;

    return supply->class->placement == PLACEMENT_PACK ? -free : free;
}

static bool has_room(const struct market *market, const struct seeker *seeker, size_t node)
{
    return seeker->supply->stock[node].free >= seeker->claim->count &&
           !node_objection(market->nodes[node], &seeker->rules);
}

/* Parties */

static bool is_on(const struct seeker *seeker, const char *node)
{
    return text_equal(seeker->claim->status.node, node) || text_equal(seeker->landed_on, node) ||
           (seeker->turn.kind == TURN_GO && text_equal(seeker->turn.node, node));
}

static bool has_room_for_party(const struct market *market, const struct party *party, size_t node)
{
    const char *name = market->nodes[node]->name;

    for (size_t i = 0; i < party->len; i++) {
        const struct seeker *member = party->members[i];
        int64_t needed = 0;

        if (is_on(member, name))
            continue;
        for (size_t j = 0; j <= i; j++) {
            if (party->members[j]->supply == member->supply && !is_on(party->members[j], name))
                needed += party->members[j]->claim->count;
        }
        if (member->supply->stock[node].free < needed || !has_room(market, member, node))
            return false;
    }
    return !node_objection(market->nodes[node], &party->rules);
}

/* A move that is under way goes on; otherwise the fewest GPUs move. */
static struct merit merit_for_party(const struct market *market, const struct party *party,
                                    size_t node)
{
    const char *name = market->nodes[node]->name;
    int64_t under_way = 0;
    int64_t present = 0;

    for (size_t i = 0; i < party->len; i++) {
        const struct seeker *member = party->members[i];

        under_way += text_equal(member->heading_for, name);
        present += is_on(member, name) ? member->claim->count : 0;
    }
    return (struct merit){{under_way, present, node_preference(market->nodes[node], &party->rules),
                           snugness(party->members[0]->supply, node)}};
}

static size_t find_meeting_place(const struct market *market, const struct party *party)
{
    struct merit best_merit = {0};
    size_t best = NOWHERE;

    for (size_t node = 0; node < market->node_count; node++) {
        if (!has_room_for_party(market, party, node))
            continue;

        struct merit merit = merit_for_party(market, party, node);
        if (is_better(market, node, merit, best, best_merit)) {
            best = node;
            best_merit = merit;
        }
    }
    return best;
}

static bool is_free_to_move(const struct party *party)
{
    for (size_t i = 0; i < party->len; i++) {
        const struct seeker *member = party->members[i];

        if (member->spoken_for || member->claim->status.attached.pod_uid)
            return false;
    }
    return true;
}

/* Of several VMs that name one claim, the oldest that can be helped decides where it goes. */
static void gather(const struct market *market, const struct party *party)
{
    if (!is_free_to_move(party))
        return;

    size_t node = find_meeting_place(market, party);
    for (size_t i = 0; i < party->len; i++) {
        struct seeker *member = party->members[i];

        if (node == NOWHERE) {
            if (member->turn.kind == TURN_NONE)
                member->turn = (struct turn){TURN_CANNOT_MOVE, NULL, party->vm->name};
            continue;
        }

        const char *name = market->nodes[node]->name;
        if (!is_on(member, name))
            member->supply->stock[node].free -= member->claim->count;
        member->spoken_for = true;
        member->turn = text_equal(member->claim->status.node, name)
                           ? (struct turn){0}
                           : (struct turn){TURN_MOVE, name, party->vm->name};
    }
}

/* The line */

static size_t find_room(const struct market *market, const struct seeker *seeker)
{
    const struct party *party = seeker->party;
    size_t meeting_place = party ? find_meeting_place(market, party) : NOWHERE;
    struct merit best_merit = {0};
    size_t best = NOWHERE;

    for (size_t node = 0; node < market->node_count; node++) {
        if (!has_room(market, seeker, node))
            continue;

        const struct node_traits *traits = market->nodes[node];
        bool suits_vm = party && !node_objection(traits, &party->rules);
        struct merit merit = {
            {text_equal(seeker->heading_for, traits->name), suits_vm + (node == meeting_place),
             node_preference(traits, &seeker->rules), snugness(seeker->supply, node)}};
        if (is_better(market, node, merit, best, best_merit)) {
            best = node;
            best_merit = merit;
        }
    }
    return best;
}

/* Behind a gate a claim would lose freed GPUs to any pod that waits at the scheduler. So claims
 * that have lost a hold stand by together, and so does an order smaller than all before it. */
static bool must_yield(const struct seeker *seeker, const struct stock *stock)
{
    if (stock->awaited_by_attached)
        return rank_of(seeker->claim) != RANK_ATTACHED;
    if (stock->smallest_order == 0 || rank_of(seeker->claim) != RANK_NEW)
        return false;
    return !seeker->supply->pods_wait || seeker->claim->count >= stock->smallest_order;
}

static void keep_eye_on(struct stock *stock, const struct gpu_claim *claim)
{
    stock->smallest_order =
        stock->smallest_order ? MIN(stock->smallest_order, claim->count) : claim->count;
    stock->awaited_by_attached |= rank_of(claim) == RANK_ATTACHED;
}

static enum turn_kind wait_for_room(const struct market *market, const struct seeker *seeker,
                                    bool is_first)
{
    bool has_prospect = false;
    bool yields = false;

    for (size_t node = 0; node < market->node_count; node++) {
        struct stock *stock = &seeker->supply->stock[node];

        if (stock->gpus < seeker->claim->count ||
            !node_could_suit(market->nodes[node], &seeker->rules))
            continue;
        has_prospect = true;
        yields |= must_yield(seeker, stock);
        keep_eye_on(stock, seeker->claim);
    }

    /* With no prospect there is still an order to keep, for the day that a node is added. */
    if (!has_prospect && !is_first && rank_of(seeker->claim) == RANK_NEW)
        return TURN_NO_NODE;
    return yields ? TURN_BEHIND : TURN_STAND_BY;
}

static void serve(const struct market *market, struct seeker *seeker, bool is_first)
{
    size_t node = find_room(market, seeker);

    if (node == NOWHERE) {
        seeker->turn.kind = wait_for_room(market, seeker, is_first);
        return;
    }

    seeker->turn = (struct turn){TURN_GO, market->nodes[node]->name, NULL};
    if (!seeker->stalled) {
        seeker->supply->stock[node].free -= seeker->claim->count;
        keep_eye_on(&seeker->supply->stock[node], seeker->claim);
    }
}

void line_plan(struct market *market)
{
    qsort(market->waiting, market->waiting_count, sizeof(struct seeker *), compare_places);
    qsort(market->stranded, market->stranded_count, sizeof(struct party *), compare_ages);

    for (size_t i = 0; i < market->waiting_count; i++) {
        struct seeker *seeker = market->waiting[i];

        serve(market, seeker, !seeker->supply->has_line);
        seeker->supply->has_line = true;
    }
    for (size_t i = 0; i < market->stranded_count; i++)
        gather(market, market->stranded[i]);
}
