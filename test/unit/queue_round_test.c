/* What a round of the queue planner costs, in its own steps, and what it gives when cut short. */
#include "cluster/demand.h"
#include "cluster/migration_devices.h"
#include "cluster/migrations.h"
#include "queue_pool.h"

/* Many terms that no node meets, and last one that the zone "b" meets. */
static void put_costly_claim(struct pool *pool, const char *name, int term_count)
{
    json_object *claim = yaml(arena_printf(
        &test_arena, "{metadata: {namespace: greedy, name: %s}, spec: {className: k}}", name));
    json_object *terms = json_object_new_array();

    for (int i = 1; i <= term_count; i++) {
        json_object *values = JARR(jstr(i == term_count ? "b" : name));
        json_object *rule =
            JOBJ({"key", jstr("zone")}, {"operator", jstr("In")}, {"values", values});

        jappend(terms, JOBJ({"matchExpressions", JARR(rule)}));
    }

    json_object *required = JOBJ({"nodeSelectorTerms", terms});
    jset(jensure_object(jget(claim, "spec"), "affinity"), "nodeAffinity",
         JOBJ({"requiredDuringSchedulingIgnoredDuringExecution", required}));
    send_event(pool, "MODIFIED", &claim_kind, claim);
}

TEST(a_costly_namespace_delays_only_its_own_claims)
{
    CLEANUP(pool) struct pool pool = {0};

    pool_start(&pool, 500);
    put_node(&pool, 7, "b");
    put_costly_claim(&pool, "x", 2000);
    put_costly_claim(&pool, "w", 2000);
    put_claim(&pool, "greedy", "small", "");
    put_claim(&pool, "modest", "z", "");

    run_round(&pool);
    ck_assert_int_eq(turn_by_key(&pool, "modest/z").kind, TURN_GO);
    ck_assert_int_eq(turn_by_key(&pool, "greedy/small").kind, TURN_GO);
    ck_assert(turn_by_key(&pool, "greedy/x").kind == TURN_UNDECIDED ||
              turn_by_key(&pool, "greedy/w").kind == TURN_UNDECIDED);

    while (matcher_is_behind(pool.matcher))
        run_round(&pool);
    ck_assert_pstr_eq(turn_by_key(&pool, "greedy/x").node, "n7");
    ck_assert_int_eq(turn_by_key(&pool, "greedy/w").kind, TURN_BEHIND);

    /* Only reading one object's rules may overrun a turn. */
    ck_assert_int_lt(pool.most_steps_in_a_turn, 10 * (int64_t)STEPS_PER_TURN);
}

TEST(one_changed_node_is_the_only_one_that_is_tested_again)
{
    CLEANUP(pool) struct pool pool = {0};

    pool_start(&pool, 100);
    put_costly_claim(&pool, "x", 500);
    ck_assert_int_gt(run_round(&pool), 100000);
    ck_assert_int_lt(run_round(&pool), 300);
    ck_assert_int_eq(turn_by_key(&pool, "greedy/x").kind, TURN_STAND_BY);

    put_node(&pool, 7, "b");
    ck_assert_int_lt(run_round(&pool), 1500);
    ck_assert_pstr_eq(turn_by_key(&pool, "greedy/x").node, "n7");
}

static int64_t steps_to_edit_a_class(int node_count, int claim_count)
{
    CLEANUP(pool) struct pool pool = {0};

    pool_start(&pool, node_count);
    for (int i = 0; i < claim_count; i++)
        put_claim(&pool, "ns", arena_printf(&test_arena, "c%d", i), "count: 2");
    run_round(&pool);

    put_class(&pool, "tolerations: [{key: new, operator: Exists}]");
    return run_round(&pool);
}

TEST(editing_a_class_costs_the_sum_of_nodes_and_claims)
{
    ck_assert_int_le(steps_to_edit_a_class(500, 700),
                     steps_to_edit_a_class(500, 1) + steps_to_edit_a_class(1, 700));
}

TEST(a_round_outlives_the_objects_that_it_began_with)
{
    CLEANUP(pool) struct pool pool = {0};
    int64_t steps = 3000;

    pool_start(&pool, 20);
    put_costly_claim(&pool, "x", 10);
    put_costly_claim(&pool, "w", 500);

    struct queue_round *round = new_round(&pool, false);
    ck_assert(!queue_round_advance(round, &steps));
    queue_round_mark_undecided(round);
    ck_assert_int_eq(turn_by_key(&pool, "greedy/w").kind, TURN_UNDECIDED);

    send_event(&pool, "DELETED", &claim_kind, yaml("metadata: {namespace: greedy, name: x}"));
    send_event(&pool, "DELETED", &node_kind, yaml("metadata: {name: n3}"));
    put_class(&pool, "placement: Spread");
    put_node(&pool, 5, "b");
    finish_round(&pool, round);

    /* The node changes back, and a new one takes the deleted one's position. */
    put_node(&pool, 5, "a");
    put_node(&pool, 99, "b");
    run_round(&pool);
    ck_assert_int_eq(turn_by_key(&pool, "greedy/x").kind, TURN_NONE);
    ck_assert_pstr_eq(turn_by_key(&pool, "greedy/w").node, "n99");
}

TEST(the_demand_of_waiting_pods_follows_their_changes)
{
    CLEANUP(pool) struct pool pool = {0};
    static const char pod[] = "{metadata: {namespace: ns, name: p}, spec: {nodeName: '%s', "
                              "containers: [{resources: {requests: {a.com/gpu: 1}}}]}}";

    pool_start(&pool, 1);
    const struct gpu_class *class = pool.cluster->catalog.classes[0];
    ck_assert_int_eq(demand_on(pool.cluster, NO_NODE, class).uncovered, 0);
    PUT(&pool, &pod_kind, pod, "");
    ck_assert_int_eq(demand_on(pool.cluster, NO_NODE, class).uncovered, 1);
    PUT(&pool, &pod_kind, pod, "n0");
    ck_assert_int_eq(demand_on(pool.cluster, NO_NODE, class).uncovered, 0);
}

static void count_turn_change(const struct kube_kind *kind, const struct kube_change *change,
                              void *count)
{
    *(int *)count += kind == &turn_record_kind && change->after;
}

static const char *position_of(const struct pool *pool, const char *key)
{
    return queue_position_text(turn_by_key(pool, key).position, &test_arena);
}

/* Each turn that changes is a write to its claim. */
TEST(a_long_queue_moves_up_with_few_changes)
{
    CLEANUP(pool) struct pool pool = {0};
    int changes = 0;

    pool_start(&pool, 1);
    PUT(&pool, &pod_kind,
        "{metadata: {namespace: a, name: job}, spec: {nodeName: n0, containers: [{resources: "
        "{requests: {a.com/gpu: 1}}}]}}");
    for (int i = 1; i <= 10000; i++)
        put_claim(&pool, "a", arena_printf(&test_arena, "c%d", i), "");
    do
        run_round(&pool);
    while (matcher_is_behind(pool.matcher));
    ck_assert_pstr_eq(position_of(&pool, "a/c10"), "10");
    ck_assert_pstr_eq(position_of(&pool, "a/c11"), "11-20");
    ck_assert_pstr_eq(position_of(&pool, "a/c50"), "21-50");
    ck_assert_pstr_eq(position_of(&pool, "a/c10000"), "5001-10000");

    kube_caches_listen(pool.caches, count_turn_change, &changes);
    send_event(&pool, "DELETED", &claim_kind, yaml("{metadata: {namespace: a, name: c1}}"));
    run_round(&pool);
    ck_assert_pstr_eq(position_of(&pool, "a/c2"), "1");
    ck_assert_pstr_eq(position_of(&pool, "a/c11"), "10");
    ck_assert_int_eq(changes, 18);
}

static void put_attached_claim(struct pool *pool, const char *second_hold)
{
    PUT(pool, &claim_kind,
        "{metadata: {namespace: t, name: c}, spec: {className: k}, status: {phase: Attached, "
        "nodeName: n0, attachedTo: {name: v, uid: v, podUID: source}, secondHold: %s}}",
        second_hold);
}

/* The claim has lost its holder, as in a drain, and so also waits for the node n0. */
TEST(a_migration_gets_a_node_that_suits_and_that_no_claim_waits_for)
{
    CLEANUP(pool) struct pool pool = {0};

    pool_start(&pool, 0);
    pool.cluster->settings.emulation = true;
    pool.cluster->settings.cpu_ratio_milli = 1000;
    for (int i = 0; i < 4; i++)
        PUT(&pool, &node_kind,
            "{metadata: {name: n%d, labels: {zone: %s, kubernetes.io/arch: amd64}}, "
            "status: {allocatable: {a.com/gpu: 1, cpu: 8, memory: 8Gi, pods: 9}}}",
            i, i == 1 ? "a" : "b");
    put_attached_claim(&pool, "null");
    PUT(&pool, &migration_kind,
        "{metadata: {namespace: t, name: m}, spec: {vmName: v, nodeSelector: {zone: b}}}");
    PUT(&pool, &vm_kind,
        "{metadata: {namespace: t, name: v}, spec: {instance: {memory: {size: 1Gi}, gpus: [{name: "
        "g, claimName: c, onMigration: Replug}]}}, status: {vmPodUID: source, migration: {name: m, "
        "uid: m, phase: Scheduling, sourceVMPodUID: source, sourceNodeName: n0}}}");
    run_round(&pool);
    ck_assert_pstr_eq(turn_by_key(&pool, "t/c").migration.node, "n2");

    put_claim(&pool, "u", "first", "nodeSelector: {zone: b}");
    put_claim(&pool, "u", "second", "nodeSelector: {zone: b}");
    run_round(&pool);
    ck_assert_pstr_eq(turn_by_key(&pool, "t/c").migration.uid, "m");
    ck_assert_pstr_eq(turn_by_key(&pool, "t/c").migration.node, NULL);

    const struct vm_record *vm = kube_cache_get(pool.cluster->vms, "t/v");
    ck_assert(migration_device_gates(pool.cluster, vm, &test_arena).before_target.reason);
    put_attached_claim(&pool, "{migrationUID: m, nodeName: n3, boundAt: '2026-01-01T00:00:00Z'}");
    ck_assert(!migration_device_gates(pool.cluster, vm, &test_arena).before_target.reason);

    /* One of the two GPUs is the claim's. The source had no slot for the other. */
    json_object *pod = yaml("{metadata: {}, spec: {containers: [{name: launcher, resources: "
                            "{limits: {a.com/gpu: '2', gpuclass.davit.dev/gone: '1'}}}]}}");
    migration_devices_adapt_pod(pool.cluster, vm, pod);
    assert_json(jget(jfind(jget(pod, "spec.containers"), "name", "launcher"), "resources.limits"),
                "{a.com/gpu: '2', gpuclass.davit.dev/k: '1', davit.dev/managed-gpus: '1'}");
    assert_json(jget(pod, "metadata.annotations"), "{davit.dev/holds: c@n3}");
    assert_contains(json_text(jget(pod, "spec.affinity")), "n3");
}
END_TEST
