/* What keeps a long queue cheap: changes that can wait, short plans, and the pauses. */
#include "base/clock.h"
#include "controller/queue/backlog.h"
#include "controller/queue/pace.h"
#include "queue_pool.h"

enum {
    NODES = 40,
    CLAIMS = 300,
    QUEUED_AT = 1000,
};

/* A pool whose GPUs are all taken by jobs. It follows the changes as the planner does. */
struct full_pool {
    struct pool pool;
    struct backlog backlog;
    enum plan_need last_need;
    int64_t look_again_at;
};

static void full_pool_cleanup(struct full_pool *full)
{
    backlog_cleanup(&full->backlog);
    pool_cleanup(&full->pool);
}

static void follow(const struct kube_kind *kind, const struct kube_change *change, void *userdata)
{
    struct full_pool *full = userdata;
    struct pool *pool = &full->pool;

    if (kind == &turn_record_kind)
        return;
    full->last_need = backlog_judge(&full->backlog, pool->cluster, kind, change);
    if (full->last_need != PLAN_NOT_NEEDED)
        shortlist_note(&pool->shortlist, pool->cluster, kind, change,
                       full->last_need == PLAN_CAN_WAIT);
}

/* Returns the steps that the round took. */
static int64_t plan(struct full_pool *full, bool is_short)
{
    struct queue_round *round = new_round(&full->pool, is_short);
    int64_t steps = INT32_MAX;

    ck_assert(queue_round_advance(round, &steps));
    backlog_update(&full->backlog, &round->snapshot.queue, &round->snapshot.supplies);
    full->look_again_at = round->snapshot.look_again_at;
    queue_round_free(round);
    return INT32_MAX - steps;
}

static void put_job(struct pool *pool, int node)
{
    PUT(pool, &pod_kind,
        "{metadata: {namespace: a, name: j%d}, spec: {nodeName: n%d, containers: [{resources: "
        "{requests: {a.com/gpu: 1}}}]}}",
        node, node);
}

static void delete_object(struct pool *pool, const struct kube_kind *kind, char letter, int number)
{
    send_event(
        pool, "DELETED", kind,
        yaml(arena_printf(&test_arena, "{metadata: {namespace: a, name: %c%d}}", letter, number)));
}

/* The claim c<number> joins the queue that many seconds after c0. */
static void put_waiting(struct pool *pool, int number, const char *spec, const char *status)
{
    PUT(pool, &claim_kind,
        "{metadata: {namespace: a, name: c%d, generation: %d}, spec: {className: k, %s}, "
        "status: {phase: Pending, ticket: '1', queuedAt: '%s', %s}}",
        number, 1 + (int)strlen(spec), spec, timestamp_from_seconds(QUEUED_AT + number).text,
        status);
}

static const char *key_of(int number)
{
    return arena_printf(&test_arena, "a/c%d", number);
}

static const char *any_node(int number)
{
    (void)number;
    return "";
}

/* Every fourth node is in the zone "b". */
static void full_pool_start(struct full_pool *full, const char *(*spec_of)(int number))
{
    pool_start(&full->pool, 0);
    full->pool.now = QUEUED_AT + CLAIMS;
    for (int i = 0; i < NODES; i++) {
        put_node(&full->pool, i, i % 4 == 0 ? "b" : "a");
        put_job(&full->pool, i);
    }
    for (int i = 0; i < CLAIMS; i++)
        put_waiting(&full->pool, i, spec_of(i), "");
    plan(full, false);
    kube_caches_listen(full->pool.caches, follow, full);
}

static const struct need_case {
    const char *name;
    const char *spec;
    const char *status;
    int number;
    enum plan_need need;
    bool keeps_shortlist;
} need_cases[] = {
    {"a claim joins", "", "", CLAIMS, PLAN_CAN_WAIT, true},
    {"an old claim returns", "", "", -5, PLAN_NEEDED_NOW, false},
    {"a position is written", "", "queuePosition: '3'", 2, PLAN_NOT_NEEDED, true},
    {"a claim in front is edited", "count: 2", "", 2, PLAN_NEEDED_NOW, false},
    {"a claim far back is edited", "count: 2", "", 200, PLAN_CAN_WAIT, false},
    {"a claim has lost its hold", "", "boundAt: '2026-01-01T00:00:00Z'", CLAIMS, PLAN_NEEDED_NOW,
     false},
    {"a holder is refused", "",
     "conditions: [{type: Bound, status: 'False', reason: HolderRefused}]", 0, PLAN_NEEDED_NOW,
     true},
};

TABLE_TEST(only_changes_far_back_in_a_full_pool_can_wait, need_cases)
{
    const struct need_case *c = &need_cases[_i];
    CLEANUP(full_pool) struct full_pool full = {0};

    full_pool_start(&full, any_node);
    put_waiting(&full.pool, c->number, c->spec, c->status);
    ck_assert_msg(full.last_need == c->need, "%s: need %d", c->name, full.last_need);
    ck_assert_msg(shortlist_is_usable(&full.pool.shortlist) == c->keeps_shortlist, "%s", c->name);
}

static const char *too_large(int number)
{
    (void)number;
    return "count: 2";
}

TEST(a_claim_that_fits_is_planned_at_once_however_long_the_queue)
{
    CLEANUP(full_pool) struct full_pool full = {0};

    full_pool_start(&full, too_large);
    delete_object(&full.pool, &pod_kind, 'j', 3);
    ck_assert_int_eq(full.last_need, PLAN_NEEDED_NOW);
    plan(&full, true);

    put_waiting(&full.pool, CLAIMS, "count: 2", "");
    ck_assert_int_eq(full.last_need, PLAN_CAN_WAIT);
    put_waiting(&full.pool, CLAIMS + 1, "count: 1", "");
    ck_assert_int_eq(full.last_need, PLAN_NEEDED_NOW);
    ck_assert(!shortlist_is_usable(&full.pool.shortlist));
}

TEST(a_short_plan_hands_a_gpu_on_and_leaves_the_back_of_the_queue_alone)
{
    CLEANUP(full_pool) struct full_pool full = {0};

    full_pool_start(&full, any_node);
    int64_t whole_steps = plan(&full, false);

    delete_object(&full.pool, &pod_kind, 'j', 3);
    ck_assert(shortlist_is_usable(&full.pool.shortlist));
    ck_assert_int_lt(plan(&full, true), whole_steps / 5);
    ck_assert_pstr_eq(turn_by_key(&full.pool, "a/c0").node, "n3");
    ck_assert_int_eq(turn_by_key(&full.pool, "a/c1").kind, TURN_BEHIND);
    ck_assert_int_eq(turn_by_key(&full.pool, "a/c1").position, 1);
    ck_assert_int_eq(turn_by_key(&full.pool, "a/c200").position, 500);

    /* The answers about the skipped claims have been kept. */
    ck_assert_int_lt(plan(&full, false), whole_steps + 100);
    ck_assert_int_eq(turn_by_key(&full.pool, "a/c200").position, 200);
}

static void put_vm(struct pool *pool, int number, const char *more_gpus)
{
    PUT(pool, &vm_kind,
        "{metadata: {namespace: a, name: v%d}, spec: {instance: {memory: {size: 1Gi}, gpus: "
        "[{name: g, claimName: c%d}, %s]}}}",
        number, number, more_gpus);
}

TEST(a_claim_is_skipped_unless_its_vm_has_another_claim)
{
    CLEANUP(full_pool) struct full_pool full = {0};

    full_pool_start(&full, any_node);
    full.pool.cluster->settings.cpu_ratio_milli = 1000;
    for (int i = 0; i < 100; i++)
        put_vm(&full.pool, i, i < 50 ? "" : "{name: h, claimName: c299}");
    ck_assert_int_eq(full.last_need, PLAN_CAN_WAIT);
    ck_assert(!shortlist_is_usable(&full.pool.shortlist));

    plan(&full, false);
    ck_assert(!map_get(&full.pool.shortlist.claims, "a/c49"));
    ck_assert(map_get(&full.pool.shortlist.claims, "a/c99"));
}

static const char *last_wants_zone_b(int number)
{
    return number == CLAIMS - 1 ? "nodeSelector: {zone: b}" : "";
}

TEST(a_short_plan_gives_way_when_a_skipped_claim_may_have_room)
{
    CLEANUP(full_pool) struct full_pool full = {0};

    full_pool_start(&full, last_wants_zone_b);
    for (int i = 0; i < NODES; i++)
        delete_object(&full.pool, &pod_kind, 'j', i);
    plan(&full, true);
    ck_assert(!shortlist_is_usable(&full.pool.shortlist));
    ck_assert_int_eq(turn_by_key(&full.pool, key_of(CLAIMS - 1)).kind, TURN_BEHIND);

    plan(&full, false);
    ck_assert_int_eq(turn_by_key(&full.pool, key_of(NODES - 1)).kind, TURN_GO);
}

static const char *mixed(int number)
{
    static const char *const specs[] = {"", "nodeSelector: {zone: b}", "", "count: 2",
                                        "nodeSelector: {zone: a}"};

    return number == 250 ? "nodeSelector: {zone: none}" : specs[number % ARRAY_LEN(specs)];
}

/* A claim that has been sent to a node leaves the queue, and a job stands in for its hold. */
static void serve_claims(struct pool *pool, int claim_count)
{
    for (int i = 0; i < claim_count; i++) {
        struct turn turn = turn_by_key(pool, key_of(i));
        int64_t node = 0;

        if (turn.kind == TURN_GO && text_to_int(turn.node + 1, 0, NODES, &node)) {
            put_job(pool, (int)node);
            delete_object(pool, &claim_kind, 'c', i);
        }
    }
}

static void change_pool(struct pool *pool, unsigned chance, int claim_count)
{
    serve_claims(pool, claim_count);
    for (unsigned i = 0; i <= chance % 5; i++)
        delete_object(pool, &pod_kind, 'j', (int)((chance / 5 + i * 7) % NODES));
    if (chance % 11 == 0)
        delete_object(pool, &claim_kind, 'c', (int)(chance % CLAIMS));
    put_waiting(pool, claim_count, mixed(claim_count), "");
}

static bool is_in_front(struct turn turn)
{
    return turn.kind == TURN_GO || turn.kind == TURN_STAND_BY ||
           (turn.position > 0 && turn.position <= LAST_EXACT_POSITION);
}

static void assert_same_front(const struct pool *a, const struct pool *b, int claim_count)
{
    for (int i = 0; i < claim_count; i++) {
        struct turn ours = turn_by_key(a, key_of(i));
        struct turn theirs = turn_by_key(b, key_of(i));

        if (!is_in_front(ours) && !is_in_front(theirs))
            continue;
        ck_assert_msg(ours.kind == theirs.kind && text_equal(ours.node, theirs.node) &&
                          ours.position == theirs.position,
                      "c%d: kinds %d and %d", i, ours.kind, theirs.kind);
    }
}

LOOP_TEST(short_plans_serve_the_same_claims_as_whole_plans, 3)
{
    CLEANUP(full_pool) struct full_pool quick = {0};
    CLEANUP(full_pool) struct full_pool thorough = {0};
    unsigned seed = _i;
    int short_plans = 0;

    full_pool_start(&quick, mixed);
    full_pool_start(&thorough, mixed);
    for (int claim_count = CLAIMS; claim_count < CLAIMS + 40; claim_count++) {
        unsigned chance = rand_r(&seed);

        change_pool(&quick.pool, chance, claim_count);
        change_pool(&thorough.pool, chance, claim_count);
        plan(&thorough, false);
        if (shortlist_is_usable(&quick.pool.shortlist))
            plan(&quick, true);
        if (shortlist_is_usable(&quick.pool.shortlist))
            short_plans++;
        else
            plan(&quick, false);
        assert_same_front(&quick.pool, &thorough.pool, claim_count + 1);
    }
    ck_assert_int_gt(short_plans, 20);
}

static const char *last_suits_no_node(int number)
{
    return number == CLAIMS - 1 ? "nodeSelector: {zone: none}" : "";
}

TEST(the_clock_asks_for_a_plan_only_if_a_turn_could_change)
{
    CLEANUP(full_pool) struct full_pool plain = {0};
    CLEANUP(full_pool) struct full_pool hiding = {0};

    full_pool_start(&plain, any_node);
    ck_assert_int_eq(plain.look_again_at, 0);
    full_pool_start(&hiding, last_suits_no_node);
    ck_assert_int_eq(hiding.look_again_at, QUEUED_AT + 600);
}

TEST(an_urgent_change_does_not_wait_for_the_pause_after_a_whole_plan)
{
    struct pace pace = {0};

    pace_end_round(&pace, false, (struct round_cost){.longest_turn = 10, .total = 30}, 1000);
    ck_assert_int_eq(pace_next_round_at(&pace, true), PACE_NEVER);
    pace.wants_whole_plan = true;
    ck_assert_int_eq(pace_next_round_at(&pace, true), 4000);
    pace.is_urgent = true;
    ck_assert_int_eq(pace_next_round_at(&pace, false), 1100);
    ck_assert_int_le(pace_next_round_at(&pace, true), 1000);

    /* Short plans do not put off the whole plan that is due. */
    ck_assert(pace_begin_round(&pace, true, 3999));
    pace.is_urgent = true;
    ck_assert(!pace_begin_round(&pace, true, 4000));
    ck_assert_int_eq(pace_next_round_at(&pace, true), PACE_NEVER);
}

TEST(a_whole_plan_follows_a_short_one)
{
    struct pace pace = {0};

    pace_end_round(&pace, false, (struct round_cost){.total = 60}, 0);
    pace.is_urgent = true;
    ck_assert(pace_begin_round(&pace, true, 60000));
    pace_end_round(&pace, true, (struct round_cost){0}, 60000);
    ck_assert_int_eq(pace_next_round_at(&pace, true), 65000);
    ck_assert(!pace_begin_round(&pace, true, 65000));
}
