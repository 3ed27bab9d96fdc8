#include "queue_pool.h"

void pool_cleanup(struct pool *pool)
{
    shortlist_cleanup(&pool->shortlist);
    matcher_free(pool->matcher);
    kube_caches_free(pool->caches);
    cluster_free(pool->cluster);
}

void send_event(struct pool *pool, const char *type, const struct kube_kind *kind,
                json_object *object)
{
    json_object *metadata = jget(object, "metadata");

    jset(metadata, "uid", jstr(jget_str(metadata, "name")));
    jset(metadata, "resourceVersion", jstr(arena_printf(&test_arena, "%d", ++pool->version)));
    if (!jget(metadata, "generation"))
        jset(metadata, "generation", jint(pool->version));
    kube_cache_apply_event(kube_caches_find(pool->caches, kind), type, object);
}

void put_node(struct pool *pool, int number, const char *zone)
{
    PUT(pool, &node_kind,
        "{metadata: {name: n%d, labels: {zone: %s}}, status: {allocatable: {a.com/gpu: 1}}}",
        number, zone);
}

void put_class(struct pool *pool, const char *spec)
{
    PUT(pool, &class_kind, "{metadata: {name: k}, spec: {resourceName: a.com/gpu, %s}}", spec);
}

void put_claim(struct pool *pool, const char *namespace, const char *name, const char *spec)
{
    PUT(pool, &claim_kind, "{metadata: {namespace: %s, name: %s}, spec: {className: k, %s}}",
        namespace, name, spec);
}

void pool_start(struct pool *pool, int node_count)
{
    pool->now = 1;
    pool->caches = kube_caches_new();
    pool->cluster = cluster_new(pool->caches, &(struct pod_settings){.gpu_enabled = true});
    pool->matcher = matcher_new(pool->cluster);
    put_class(pool, "");
    for (int i = 0; i < node_count; i++)
        put_node(pool, i, "a");
}

struct queue_round *new_round(struct pool *pool, bool is_short)
{
    return queue_round_new(pool->cluster, pool->matcher, &pool->shortlist, is_short, pool->now);
}

int64_t finish_round(struct pool *pool, struct queue_round *round)
{
    int64_t total = 0;
    bool is_done = false;

    while (!is_done) {
        int64_t steps = STEPS_PER_TURN;

        is_done = queue_round_advance(round, &steps);
        total += STEPS_PER_TURN - steps;
        pool->most_steps_in_a_turn = MAX(pool->most_steps_in_a_turn, STEPS_PER_TURN - steps);
    }
    queue_round_free(round);
    return total;
}

int64_t run_round(struct pool *pool)
{
    return finish_round(pool, new_round(pool, false));
}

struct turn turn_by_key(const struct pool *pool, const char *key)
{
    const struct turn_record *record = kube_cache_get(pool->cluster->turns, key);

    return record ? record->turn : (struct turn){0};
}
