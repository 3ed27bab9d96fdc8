#include "controller/queue/plan.h"

#include <string.h>

#include "base/text.h"
#include "cluster/queue_order.h"

#define NOWHERE SIZE_MAX

/* How well a node suits a claim. Earlier points outweigh later ones. */
struct score {
    int64_t points[4];
};

static int compare_places(const void *a, const void *b)
{
    return queue_order_compare((*(struct queued_claim *const *)a)->claim,
                               (*(struct queued_claim *const *)b)->claim);
}

static int compare_ages(const void *left, const void *right)
{
    const struct kube_object *a = (*(struct claim_group *const *)left)->vm;
    const struct kube_object *b = (*(struct claim_group *const *)right)->vm;

    if (a->created_at != b->created_at)
        return a->created_at < b->created_at ? -1 : 1;
    return strcmp(a->key, b->key);
}

/* The name breaks ties, so that the choice does not depend on the order of the nodes. */
static bool is_better(const struct queue *queue, size_t node, struct score score, size_t rival,
                      struct score rival_score)
{
    if (rival == NOWHERE)
        return true;
    for (size_t i = 0; i < ARRAY_LEN(score.points); i++) {
        if (score.points[i] != rival_score.points[i])
            return score.points[i] > rival_score.points[i];
    }
    return strcmp(queue->nodes[node]->name, queue->nodes[rival]->name) < 0;
}

static int64_t placement_score(const struct supply *supply, size_t node)
{
    int64_t free = supply->stock[node].free;

    return supply->class->placement == PLACEMENT_PACK ? -free : free;
}

static bool has_room(const struct queue *queue, const struct queued_claim *queued, size_t node)
{
    return queued->supply->stock[node].free >= queued->claim->count &&
           !node_objection(queue->nodes[node], &queued->rules);
}

/* Groups of claims */

static bool is_on(const struct queued_claim *queued, const char *node)
{
    return text_equal(queued->claim->status.node, node) || text_equal(queued->landed_on, node) ||
           (queued->turn.kind == TURN_GO && text_equal(queued->turn.node, node));
}

static bool has_room_for_group(const struct queue *queue, const struct claim_group *group,
                               size_t node)
{
    const char *name = queue->nodes[node]->name;

    for (size_t i = 0; i < group->len; i++) {
        const struct queued_claim *member = group->members[i];
        int64_t needed = 0;

        if (is_on(member, name))
            continue;
        for (size_t j = 0; j <= i; j++) {
            if (group->members[j]->supply == member->supply && !is_on(group->members[j], name))
                needed += group->members[j]->claim->count;
        }
        if (member->supply->stock[node].free < needed || !has_room(queue, member, node))
            return false;
    }
    return !node_objection(queue->nodes[node], &group->rules);
}

/* A move that is under way goes on; otherwise the fewest GPUs move. */
static struct score score_for_group(const struct queue *queue, const struct claim_group *group,
                                    size_t node)
{
    const char *name = queue->nodes[node]->name;
    int64_t under_way = 0;
    int64_t present = 0;

    for (size_t i = 0; i < group->len; i++) {
        const struct queued_claim *member = group->members[i];

        under_way += text_equal(member->heading_for, name);
        present += is_on(member, name) ? member->claim->count : 0;
    }
    return (struct score){{under_way, present, node_preference(queue->nodes[node], &group->rules),
                           placement_score(group->members[0]->supply, node)}};
}

static size_t find_common_node(const struct queue *queue, const struct claim_group *group)
{
    struct score best_score = {0};
    size_t best = NOWHERE;

    for (size_t node = 0; node < queue->node_count; node++) {
        if (!has_room_for_group(queue, group, node))
            continue;

        struct score score = score_for_group(queue, group, node);
        if (is_better(queue, node, score, best, best_score)) {
            best = node;
            best_score = score;
        }
    }
    return best;
}

static bool is_free_to_move(const struct claim_group *group)
{
    for (size_t i = 0; i < group->len; i++) {
        const struct queued_claim *member = group->members[i];

        if (member->has_destination || member->claim->status.attached.pod_uid)
            return false;
    }
    return true;
}

/* Of several VMs that name one claim, the oldest that can be helped decides where it goes. */
static void plan_move(const struct queue *queue, const struct claim_group *group)
{
    if (!is_free_to_move(group))
        return;

    size_t node = find_common_node(queue, group);
    for (size_t i = 0; i < group->len; i++) {
        struct queued_claim *member = group->members[i];

        if (node == NOWHERE) {
            if (member->turn.kind == TURN_NONE)
                member->turn = (struct turn){TURN_CANNOT_MOVE, NULL, group->vm->name};
            continue;
        }

        const char *name = queue->nodes[node]->name;
        if (!is_on(member, name))
            member->supply->stock[node].free -= member->claim->count;
        member->has_destination = true;
        member->turn = text_equal(member->claim->status.node, name)
                           ? (struct turn){0}
                           : (struct turn){TURN_MOVE, name, group->vm->name};
    }
}

/* Waiting claims */

static size_t find_room(const struct queue *queue, const struct queued_claim *queued)
{
    const struct claim_group *group = queued->group;
    size_t common_node = group ? find_common_node(queue, group) : NOWHERE;
    struct score best_score = {0};
    size_t best = NOWHERE;

    for (size_t node = 0; node < queue->node_count; node++) {
        if (!has_room(queue, queued, node))
            continue;

        const struct node_traits *traits = queue->nodes[node];
        bool suits_vm = group && !node_objection(traits, &group->rules);
        struct score score = {
            {text_equal(queued->heading_for, traits->name), suits_vm + (node == common_node),
             node_preference(traits, &queued->rules), placement_score(queued->supply, node)}};
        if (is_better(queue, node, score, best, best_score)) {
            best = node;
            best_score = score;
        }
    }
    return best;
}

/* A gated holder loses freed GPUs to any pod that waits at the scheduler. So all claims that have
 * lost a hold stand by together. While pods wait, so does an order that is smaller than every order
 * ahead of it. */
static bool must_yield(const struct queued_claim *queued, const struct stock *stock)
{
    if (stock->awaited_by_attached)
        return queue_rank_of(queued->claim) != RANK_ATTACHED;
    if (stock->smallest_order == 0 || queue_rank_of(queued->claim) != RANK_NEW)
        return false;
    return !queued->supply->pods_wait || queued->claim->count >= stock->smallest_order;
}

static void record_interest(struct stock *stock, const struct gpu_claim *claim)
{
    stock->smallest_order =
        stock->smallest_order ? MIN(stock->smallest_order, claim->count) : claim->count;
    stock->awaited_by_attached |= queue_rank_of(claim) == RANK_ATTACHED;
}

static enum turn_kind wait_for_room(const struct queue *queue, const struct queued_claim *queued,
                                    bool is_first)
{
    bool has_prospect = false;
    bool yields = false;

    for (size_t node = 0; node < queue->node_count; node++) {
        struct stock *stock = &queued->supply->stock[node];

        if (stock->gpus < queued->claim->count ||
            !node_could_suit(queue->nodes[node], &queued->rules))
            continue;
        has_prospect = true;
        yields |= must_yield(queued, stock);
        record_interest(stock, queued->claim);
    }

    /* The first claim stands by even if no node suits it, for the day that one is added. */
    if (!has_prospect && !is_first && queue_rank_of(queued->claim) == RANK_NEW)
        return TURN_NO_NODE;
    return yields ? TURN_BEHIND : TURN_STAND_BY;
}

static void serve(const struct queue *queue, struct queued_claim *queued, bool is_first)
{
    size_t node = find_room(queue, queued);

    if (node == NOWHERE) {
        queued->turn.kind = wait_for_room(queue, queued, is_first);
        return;
    }

    queued->turn = (struct turn){TURN_GO, queue->nodes[node]->name, NULL};
    if (!queued->stalled) {
        queued->supply->stock[node].free -= queued->claim->count;
        record_interest(&queued->supply->stock[node], queued->claim);
    }
}

void queue_plan(struct queue *queue)
{
    qsort(queue->waiting, queue->waiting_count, sizeof(struct queued_claim *), compare_places);
    qsort(queue->misplaced, queue->misplaced_count, sizeof(struct claim_group *), compare_ages);

    for (size_t i = 0; i < queue->waiting_count; i++) {
        struct queued_claim *queued = queue->waiting[i];

        serve(queue, queued, !queued->supply->has_queue);
        queued->supply->has_queue = true;
    }
    for (size_t i = 0; i < queue->misplaced_count; i++)
        plan_move(queue, queue->misplaced[i]);
}
