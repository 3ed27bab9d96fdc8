/* A pool of GPU nodes that exists only in the caches, for tests of the queue planner's rounds. Its
 * class is "k", with the resource a.com/gpu. */
#pragma once

#include "controller/queue/round.h"
#include "support.h"

enum {
    STEPS_PER_TURN = 50000
};

/* A zeroed pool is ready for pool_start(). */
struct pool {
    struct kube_caches *caches;
    struct cluster *cluster;
    struct matcher *matcher;
    struct shortlist shortlist;
    int version;
    int64_t now;
    int64_t most_steps_in_a_turn;
};

/* The nodes are n0, n1 and so on, with one GPU each, in the zone "a". */
void pool_start(struct pool *pool, int node_count);
void pool_cleanup(struct pool *pool);

/* The object's UID is its name. It gets a new generation unless it states one. */
void send_event(struct pool *pool, const char *type, const struct kube_kind *kind,
                json_object *object);

#define PUT(pool, kind, ...) \
    send_event(pool, "MODIFIED", kind, yaml(arena_printf(&test_arena, __VA_ARGS__)))

void put_node(struct pool *pool, int number, const char *zone);
void put_class(struct pool *pool, const char *spec);
void put_claim(struct pool *pool, const char *namespace, const char *name, const char *spec);

struct queue_round *new_round(struct pool *pool, bool is_short);

/* These two return the steps that the round took. The first consumes `round`. */
int64_t finish_round(struct pool *pool, struct queue_round *round);
int64_t run_round(struct pool *pool);

/* Zeroed if the claim has none. */
struct turn turn_by_key(const struct pool *pool, const char *key);
