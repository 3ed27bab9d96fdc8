/* The sums that are kept from one change to the next. */
#include "cluster/demand.h"
#include "queue_pool.h"

static const char job[] = "{metadata: {namespace: ns, name: p}, spec: {nodeName: '%s', "
                          "containers: [{resources: {requests: {a.com/gpu: 1}}}]}}";

static struct gpu_class_status totals(const struct pool *pool)
{
    return class_totals(pool->cluster, pool->cluster->catalog.classes[0]);
}

static void attach_claim_to_job(struct pool *pool)
{
    PUT(pool, &claim_kind,
        "{metadata: {namespace: ns, name: c}, spec: {className: k}, status: {phase: Attached, "
        "nodeName: n0, attachedTo: {name: v, uid: v, podUID: p}}}");
}

TEST(the_totals_of_a_class_follow_its_nodes_and_pods)
{
    CLEANUP(pool) struct pool pool = {0};

    pool_start(&pool, 1);
    ck_assert_int_eq(totals(&pool).free, 1);
    PUT(&pool, &node_kind, "{metadata: {name: big}, status: {allocatable: {a.com/gpu: 8}}}");
    ck_assert_int_eq(totals(&pool).capacity, 9);
    ck_assert_int_eq(gpus_on_largest_node(pool.cluster, pool.cluster->catalog.classes[0]), 8);

    PUT(&pool, &pod_kind, job, "");
    ck_assert_int_eq(totals(&pool).waiting, 1);
    PUT(&pool, &pod_kind, job, "n0");
    ck_assert_int_eq(totals(&pool).waiting, 0);
    ck_assert_int_eq(totals(&pool).in_use, 1);
    send_event(&pool, "DELETED", &pod_kind, yaml("metadata: {namespace: ns, name: p}"));
    ck_assert_int_eq(totals(&pool).in_use, 0);
}

TEST(a_waiting_pod_asks_for_nothing_while_a_claim_covers_it)
{
    CLEANUP(pool) struct pool pool = {0};

    pool_start(&pool, 1);
    PUT(&pool, &pod_kind, job, "");
    ck_assert_int_eq(totals(&pool).waiting, 1);
    attach_claim_to_job(&pool);
    ck_assert_int_eq(totals(&pool).waiting, 0);
    put_claim(&pool, "ns", "c", "");
    ck_assert_int_eq(totals(&pool).waiting, 1);

    attach_claim_to_job(&pool);
    ck_assert_int_eq(totals(&pool).waiting, 0);
    send_event(&pool, "DELETED", &pod_kind, yaml("metadata: {namespace: ns, name: p}"));
    ck_assert_int_eq(totals(&pool).waiting, 0);
}
