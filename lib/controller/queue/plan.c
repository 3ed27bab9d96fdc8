#include "controller/queue/plan.h"

#include <string.h>

#include "base/text.h"
#include "controller/queue/migrations.h"
#include "controller/queue/nominee.h"
#include "controller/queue/saving.h"
#include "controller/queue/steering.h"

#define NOWHERE SIZE_MAX

/* How well a node suits a claim. Earlier points outweigh later ones. */
struct score {
    int64_t points[4];
};

static int compare_places(const void *a, const void *b)
{
    return queue_place_compare((*(struct queued_claim *const *)a)->place,
                               (*(struct queued_claim *const *)b)->place);
}

static int compare_ages(const void *left, const void *right)
{
    const struct claim_group *a = *(struct claim_group *const *)left;
    const struct claim_group *b = *(struct claim_group *const *)right;

    if (a->created_at != b->created_at)
        return a->created_at < b->created_at ? -1 : 1;
    return strcmp(a->vm_key, b->vm_key);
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
    return strcmp(queue_node_name(queue, node), queue_node_name(queue, rival)) < 0;
}

static int64_t placement_score(const struct supply *supply, size_t node)
{
    int64_t free = supply->stock[node].free;

    return supply->placement == PLACEMENT_PACK ? -free : free;
}

static bool has_room(const struct queued_claim *queued, size_t node)
{
    return queued->supply->stock[node].free >= queued->count && match_suits(queued->match, node);
}

/* Groups of claims */

static bool group_is_known(const struct claim_group *group)
{
    for (size_t i = 0; i < group->len; i++) {
        if (!match_is_known(group->members[i]->match))
            return false;
    }
    return match_is_known(group->match);
}

/* False if the VM cannot start on any node, so that moving its claims would not help. */
static bool group_is_valid(const struct claim_group *group)
{
    for (size_t i = 0; i < group->len; i++) {
        if (!group->members[i]->match->fit)
            return false;
    }
    return group->match->fit != NULL;
}

static bool is_on(const struct queued_claim *queued, const char *node)
{
    return text_equal(queued->held_on, node) || text_equal(queued->landed_on, node) ||
           (queued->turn.kind == TURN_GO && text_equal(queued->turn.node, node));
}

static bool has_room_for_group(const struct queue *queue, const struct claim_group *group,
                               size_t node)
{
    const char *name = queue_node_name(queue, node);

    if (!name || !match_suits(group->match, node))
        return false;
    for (size_t i = 0; i < group->len; i++) {
        const struct queued_claim *member = group->members[i];
        int64_t needed = 0;

        if (is_on(member, name))
            continue;
        for (size_t j = 0; j <= i; j++) {
            if (group->members[j]->supply == member->supply && !is_on(group->members[j], name))
                needed += group->members[j]->count;
        }
        if (member->supply->stock[node].free < needed || !has_room(member, node))
            return false;
    }
    return true;
}

/* A move that is under way goes on; otherwise the fewest GPUs move. */
static struct score score_for_group(const struct queue *queue, const struct claim_group *group,
                                    size_t node)
{
    const char *name = queue_node_name(queue, node);
    int64_t under_way = 0;
    int64_t present = 0;

    for (size_t i = 0; i < group->len; i++) {
        const struct queued_claim *member = group->members[i];

        under_way += text_equal(member->heading_for, name);
        present += is_on(member, name) ? member->count : 0;
    }
    return (struct score){{under_way, present, node_fit_preference(group->match->fit, node),
                           placement_score(group->members[0]->supply, node)}};
}

static size_t find_common_node(const struct queue *queue, const struct claim_group *group,
                               int64_t *steps)
{
    struct score best_score = {0};
    size_t best = NOWHERE;

    queue_pay_for_pass(queue, 4 * group->len * group->len, steps);
    for (size_t node = 0; node < queue->nodes->len; node++) {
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

        if (member->has_destination || member->place.rank == RANK_ATTACHED)
            return false;
    }
    return true;
}

static void leave_undecided(const struct claim_group *group)
{
    for (size_t i = 0; i < group->len; i++) {
        if (!group->members[i]->has_destination)
            group->members[i]->turn = (struct turn){TURN_UNDECIDED};
    }
}

/* Of several VMs that name one claim, the oldest that can be helped decides where it goes. */
static void plan_move(const struct queue *queue, const struct claim_group *group, int64_t *steps)
{
    if (!group_is_known(group)) {
        leave_undecided(group);
        return;
    }
    if (!group_is_valid(group) || !is_free_to_move(group))
        return;

    size_t node = find_common_node(queue, group, steps);
    for (size_t i = 0; i < group->len; i++) {
        struct queued_claim *member = group->members[i];

        if (node == NOWHERE) {
            if (member->turn.kind == TURN_NONE)
                member->turn = (struct turn){TURN_CANNOT_MOVE, NULL, group->vm_name};
            continue;
        }

        const char *name = queue_node_name(queue, node);
        if (!is_on(member, name)) {
            member->supply->stock[node].free -= member->count;
            member->supply->stock[node].is_assigned = true;
        }
        member->has_destination = true;
        member->turn = text_equal(member->held_on, name)
                           ? (struct turn){0}
                           : (struct turn){TURN_MOVE, name, group->vm_name};
    }
}

/* Waiting claims */

static size_t find_room(const struct queue *queue, const struct queued_claim *queued,
                        int64_t *steps)
{
    const struct claim_group *group =
        queued->group && group_is_valid(queued->group) ? queued->group : NULL;
    size_t common_node = group ? find_common_node(queue, group, steps) : NOWHERE;
    struct score best_score = {0};
    size_t best = NOWHERE;

    queue_pay_for_pass(queue, 2, steps);
    for (size_t node = 0; node < queue->nodes->len; node++) {
        if (!has_room(queued, node) || !claim_may_go_to(queued, node))
            continue;

        bool suits_vm = group && match_suits(group->match, node);
        struct score score = {{text_equal(queued->heading_for, queue_node_name(queue, node)),
                               suits_vm + (node == common_node),
                               node_fit_preference(queued->match->fit, node),
                               placement_score(queued->supply, node)}};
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
        return queued->place.rank != RANK_ATTACHED;
    if (stock->smallest_order == 0 || queued->place.rank != RANK_NEW)
        return false;
    return !queued->supply->pods_wait || queued->count >= stock->smallest_order;
}

static void record_interest(struct stock *stock, const struct queued_claim *queued)
{
    stock->smallest_order =
        stock->smallest_order ? MIN(stock->smallest_order, queued->count) : queued->count;
    stock->awaited_by_attached |= queued->place.rank == RANK_ATTACHED;
}

static enum turn_kind wait_for_room(const struct queue *queue, struct queued_claim *queued,
                                    int64_t *steps)
{
    bool any_is_restarting = false;
    bool yields = false;

    queue_pay_for_pass(queue, 1, steps);
    for (size_t node = 0; node < queue->nodes->len; node++) {
        struct stock *stock = &queued->supply->stock[node];

        any_is_restarting |= stock_is_restarting(stock);
        if (stock->gpus < queued->count || !claim_may_go_to(queued, node) ||
            node_fit_suitability(queued->match->fit, node) == NODE_UNSUITABLE)
            continue;
        queued->has_prospect = true;
        yields |= must_yield(queued, stock);
        record_interest(stock, queued);
    }

    /* The first claim stands by even if no node suits it, so that an autoscaler sees its holder.
     * Claims for which no node has come must not hide the others from the autoscaler for ever. But
     * a node that is only restarting has to serve the claims in their order. */
    bool is_first =
        !queued->supply->has_queue || (!queued->supply->has_recent_claim && !any_is_restarting);
    if (!queued->has_prospect && !is_first && queued->place.rank == RANK_NEW) {
        queued->supply->hides_claim = true;
        return TURN_NO_NODE;
    }
    if (yields)
        return TURN_BEHIND;

    /* An undecided claim may want the same nodes, and the holder's gate could not be put back. */
    bool may_have_to_yield = queued->supply->has_undecided && queued->place.rank == RANK_NEW;
    return may_have_to_yield && !queued->is_ungated ? TURN_UNDECIDED : TURN_STAND_BY;
}

/* What wait_for_room() would say of a claim that has the same rules, order and rank as `ahead`. */
static enum turn_kind wait_behind(const struct queued_claim *ahead)
{
    if (ahead->place.rank != RANK_NEW)
        return ahead->turn.kind;
    return ahead->has_prospect ? TURN_BEHIND : TURN_NO_NODE;
}

static void assign(const struct queue *queue, struct queued_claim *queued, size_t node)
{
    struct stock *stock = &queued->supply->stock[node];

    queued->turn = (struct turn){TURN_GO, queue_node_name(queue, node)};
    if (queued->stalled)
        return;

    stock->free -= queued->count;
    stock->is_assigned = true;
    record_interest(stock, queued);

    /* The scheduler may be backing off from this holder. */
    if (queued->was_refused || queued->nominated_on)
        queued->turn.nominated_node = queued->turn.node;
}

/* A claim whose nodes are not known yet, as under a new leader, keeps its place and its saved node.
 * Otherwise the claims behind it would move up for one plan. */
static void sit_out(const struct queue *queue, struct queued_claim *queued, int64_t *steps)
{
    struct supply *supply = queued->supply;

    queued->turn.kind = TURN_UNDECIDED;
    supply->has_queue = true;
    supply->has_recent_claim = true;
    supply->has_undecided = true;
    supply->queue_length += queued->had_position;
    saving_keep(queue, queued, steps);
}

/* Room only shrinks during a plan. So once a claim has found none, the claims of the same sort need
 * not look, and a long queue costs one pass over the nodes for each sort. */
static void serve(struct queue *queue, struct queued_claim *queued, int64_t *steps)
{
    char sort[100];

    queued->supply->has_queue |= queued->skipped.count_ahead > 0;
    queued->supply->has_recent_claim |= queued->skipped.one_ahead_is_recent;
    if (!queued->match->fit || (queued->group && !group_is_known(queued->group)) ||
        !steering_prepare(queue, queued, steps)) {
        sit_out(queue, queued, steps);
        return;
    }

    text_format(sort, sizeof(sort), "%p %p %p %d %d", (const void *)queued->match->fit,
                (const void *)queued->steering, (const void *)queued->supply, (int)queued->count,
                queued->place.rank);
    const struct queued_claim *ahead = map_get(&queue->without_room, sort);
    size_t node = ahead ? NOWHERE : find_room(queue, queued, steps);

    if (ahead) {
        queued->turn.kind = wait_behind(ahead);
        queued->follows_its_sort = true;
    } else if (node == NOWHERE) {
        bool saves_up = saving_begin(queue, queued, steps);
        enum turn_kind kind = wait_for_room(queue, queued, steps);

        queued->turn.kind = saves_up ? TURN_STAND_BY : kind;
        queued->turn.awaits_new_node = queued->turn.kind == TURN_STAND_BY && !queued->has_prospect;
        map_put(&queue->without_room, sort, queued);
    } else {
        assign(queue, queued, node);
    }
    steering_confine_turn(queue, queued, steps);
    if (node == NOWHERE) {
        queued->supply->queue_length++;
        queued->turn.position =
            queue_position_step(queued->supply->queue_length + queued->skipped.count_ahead);
        saving_explain_wait(queue, queued);
    }
    queued->supply->has_queue = true;
    queued->supply->has_recent_claim |= !queued->has_waited_long;
}

static void nominate(const struct queue *queue, struct queued_claim *queued, int64_t *steps)
{
    if (queued->turn.kind != TURN_STAND_BY || !queued->supply->pods_wait ||
        queued->turn.saving.node)
        return;
    queue_pay_for_pass(queue, 2, steps);
    queued->turn.nominated_node = nominate_node(queue, queued);
}

static void plan_wake(struct queue *queue, const struct claim_group *group, int64_t *steps)
{
    if (group_is_valid(group))
        steering_plan_wake(queue, group, steps);
}

/* A plan serves the waiting claims, plans the moves and migrations, nominates nodes, and wakes
 * released claims. */
bool queue_plan(struct queue *queue, int64_t *steps)
{
    const size_t first_move = queue->waiting_count;
    const size_t first_migration = first_move + queue->misplaced_count;
    const size_t first_nomination = first_migration + queue->migrating_count;
    const size_t first_wake = first_nomination + queue->waiting_count;
    const size_t end = first_wake + queue->waking_count;

    if (queue->progress == 0 && *steps > 0) {
        qsort(queue->waiting, queue->waiting_count, sizeof(struct queued_claim *), compare_places);
        qsort(queue->misplaced, queue->misplaced_count, sizeof(struct claim_group *), compare_ages);
    }

    while (*steps > 0 && queue->progress != end) {
        size_t at = queue->progress++;

        *steps -= at < first_move ? STEPS_PER_CLAIM : 1;
        if (at < first_move)
            serve(queue, queue->waiting[at], steps);
        else if (at < first_migration)
            plan_move(queue, queue->misplaced[at - first_move], steps);
        else if (at < first_nomination)
            migrating_group_plan(queue, &queue->migrating[at - first_migration], steps);
        else if (at < first_wake)
            nominate(queue, queue->waiting[at - first_nomination], steps);
        else
            plan_wake(queue, queue->waking[at - first_wake], steps);
    }
    return queue->progress == end;
}
