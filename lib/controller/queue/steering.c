#include "controller/queue/steering.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/text.h"
#include "pod/confinement.h"

/* A holder's affinity names at most this many nodes to avoid. If there are more, the holder is tied
 * to one node at a time. */
enum {
    MAX_AVOIDED_NODES = 16
};

static bool could_hold(const struct queued_claim *queued, size_t node)
{
    const struct stock *stock = &queued->supply->stock[node];

    return node_fit_suitability(queued->match->fit, node) != NODE_UNSUITABLE &&
           (stock->gpus >= queued->count || stock_is_restarting(stock));
}

/* What only a later state of the node would give the VM counts only if the claim has to wait for
 * that node as well. Otherwise a device that stays at 0 would look like one that is coming back. */
static bool serves_vm(const struct queued_claim *queued, const struct match *vm, size_t node)
{
    enum node_suitability suitability = node_fit_suitability(vm->fit, node);

    if (suitability != NODE_SUITS_LATER)
        return suitability == NODE_SUITS;
    return !match_suits(queued->match, node) || stock_is_restarting(&queued->supply->stock[node]);
}

/* A claim that no VM names yet is for some VM, and every VM needs KVM. */
static bool serves_any_vm(const struct queued_claim *queued, size_t node)
{
    bool has_vm = false;

    for (size_t i = 0; i < queued->vm_count; i++) {
        const struct match *vm = queued->vm_matches[i];

        if (vm->fit && serves_vm(queued, vm, node))
            return true;
        has_vm |= vm->fit != NULL;
    }
    return !has_vm && !queued->supply->stock[node].lacks_kvm;
}

static struct steering *work_out(struct queue *queue, const struct queued_claim *queued)
{
    struct steering *steering = ARENA_NEW(&queue->arena, struct steering);
    CLEANUP(string_list) struct string_list avoided = {0};
    size_t allowed_count = 0;

    steering->allowed = arena_alloc(&queue->arena, queue->nodes->len, sizeof(bool));
    for (size_t node = 0; node < queue->nodes->len; node++) {
        if (!could_hold(queued, node))
            continue;

        steering->allowed[node] = serves_any_vm(queued, node);
        allowed_count += steering->allowed[node];
        if (!steering->allowed[node] && avoided.len <= MAX_AVOIDED_NODES)
            string_list_add(&avoided, queue_node_name(queue, node));
    }

    steering->is_confined = allowed_count > 0 && avoided.len > 0;
    if (allowed_count > 1 && avoided.len <= MAX_AVOIDED_NODES)
        steering->confinement = confinement_avoiding(&avoided, &queue->arena);
    return steering;
}

static void describe_order(struct buffer *sort, const struct queued_claim *queued)
{
    buffer_printf(sort, "%p %p %" PRId64 " ", (const void *)queued->match->fit,
                  (const void *)queued->supply, queued->count);
}

/* Claims with equal rules, orders and VMs share one pass over the nodes. */
bool steering_prepare(struct queue *queue, struct queued_claim *queued, int64_t *steps)
{
    CLEANUP(buffer) struct buffer sort = {0};

    describe_order(&sort, queued);
    for (size_t i = 0; i < queued->vm_count; i++) {
        if (!match_is_known(queued->vm_matches[i]))
            return false;
        buffer_printf(&sort, "%p ", (const void *)queued->vm_matches[i]->fit);
    }

    struct steering *steering = map_get(&queue->steerings, sort.data);
    if (!steering) {
        queue_pay_for_pass(queue, 1 + queued->vm_count, steps);
        steering = work_out(queue, queued);
        map_put(&queue->steerings, sort.data, steering);
    }
    queued->sort = steering;
    queued->steering = steering->is_confined ? steering : NULL;
    return true;
}

/* A change of node means a new holder, so only room that is coming free elsewhere justifies it. */
static int rate_for_waiting(const struct queue *queue, const struct queued_claim *queued,
                            size_t node)
{
    const struct stock *stock = &queued->supply->stock[node];
    bool is_open = match_suits(queued->match, node);
    bool room_is_coming = is_open && stock->free + stock->leaving >= queued->count;
    bool is_there = text_equal(queued->heading_for, queue_node_name(queue, node));

    return 4 * room_is_coming + 2 * is_open + is_there;
}

static const char *choose_node_to_wait_for(const struct queue *queue,
                                           const struct queued_claim *queued)
{
    const char *best = NULL;
    int best_rating = -1;

    for (size_t node = 0; node < queue->nodes->len; node++) {
        int rating = queued->steering->allowed[node] ? rate_for_waiting(queue, queued, node) : -1;

        if (rating > best_rating) {
            best = queue_node_name(queue, node);
            best_rating = rating;
        }
    }
    return best;
}

void steering_confine_turn(struct queue *queue, struct queued_claim *queued, int64_t *steps)
{
    struct turn *turn = &queued->turn;

    if (!queued->steering || (turn->kind != TURN_GO && turn->kind != TURN_STAND_BY))
        return;

    turn->confinement = queued->steering->confinement;
    if (turn->confinement)
        return;

    if (turn->saving.node) {
        turn->node = turn->saving.node;
    } else if (turn->kind == TURN_STAND_BY) {
        queue_pay_for_pass(queue, 2, steps);
        turn->node = choose_node_to_wait_for(queue, queued);
    }
    turn->confinement = confinement_to(turn->node, &queue->arena);
}

static bool suits_group(const struct claim_group *group, size_t node)
{
    for (size_t i = 0; i < group->len; i++) {
        const struct queued_claim *member = group->members[i];
        int64_t needed = 0;

        for (size_t j = 0; j <= i; j++)
            needed += group->members[j]->supply == member->supply ? group->members[j]->count : 0;
        if (member->supply->stock[node].gpus < needed || !could_hold(member, node) ||
            !serves_vm(member, group->match, node))
            return false;
    }
    return true;
}

static bool could_hold_any(const struct claim_group *group, size_t node)
{
    for (size_t i = 0; i < group->len; i++) {
        if (could_hold(group->members[i], node))
            return true;
    }
    return false;
}

/* If no node could hold any of the claims, their pool may have been scaled to zero. They then take
 * nothing by waiting, and only a waiting holder makes an autoscaler add a node. */
static bool is_worth_waking(const struct queue *queue, const struct claim_group *group)
{
    bool has_node = false;

    for (size_t node = 0; node < queue->nodes->len; node++) {
        if (suits_group(group, node))
            return true;
        has_node |= could_hold_any(group, node);
    }
    return !has_node;
}

static bool should_wake(struct queue *queue, const struct claim_group *group, int64_t *steps)
{
    CLEANUP(buffer) struct buffer sort = {0};

    buffer_printf(&sort, "%p ", (const void *)group->match->fit);
    for (size_t i = 0; i < group->len; i++)
        describe_order(&sort, group->members[i]);

    bool *wakes = map_get(&queue->prospects, sort.data);
    if (wakes)
        return *wakes;

    wakes = ARENA_NEW(&queue->arena, bool);
    queue_pay_for_pass(queue, 3 * group->len * group->len, steps);
    *wakes = is_worth_waking(queue, group);
    map_put(&queue->prospects, sort.data, wakes);
    return *wakes;
}

void steering_plan_wake(struct queue *queue, const struct claim_group *group, int64_t *steps)
{
    enum turn_kind kind = should_wake(queue, group, steps) ? TURN_WANTED : TURN_NO_NODE;

    for (size_t i = 0; i < group->len; i++) {
        struct queued_claim *member = group->members[i];

        if (member->is_released && member->turn.kind != TURN_WANTED)
            member->turn = (struct turn){kind, NULL, group->vm_name};
    }
}
