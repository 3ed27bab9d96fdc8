/* Works out the turn of each claim that wants a hold, or a hold on another node. Pure.
 *
 * The scheduler tries waiting pods in no dependable order. So a holder is gated, and is shown to
 * the scheduler only when it can take nothing that is due to a claim ahead of it. */
#pragma once

#include "api/gpu_claim.h"
#include "api/gpu_class.h"
#include "cluster/turn.h"
#include "resolve/node_match.h"

/* The GPUs of one class on one node. */
struct stock {
    int64_t gpus;
    int64_t free;

    /* Private: what is known of the claims, planned so far, that could use these GPUs. */
    int64_t smallest_order;
    bool awaited_by_attached;
};

/* The GPUs of one class on all nodes. */
struct supply {
    const struct gpu_class *class;
    struct stock *stock; /* One for each of the queue's nodes. */
    bool pods_wait;      /* Pods other than holders wait for these GPUs. */
    bool has_queue;      /* Private. */
};

struct queued_claim {
    const struct gpu_claim *claim;
    struct supply *supply;
    struct node_rules rules;
    const char *heading_for; /* The node to which its holder has been sent, or NULL. */
    const char *landed_on;   /* The node that the holder has got, or NULL. */
    bool stalled; /* The scheduler has long refused the holder, though there seems to be room. */
    struct claim_group *group; /* The VM whose needs guide the choice of a node, or NULL. */

    struct turn turn;     /* The result. */
    bool has_destination; /* Private. */
};

/* A VM with all of its claims, which must hold on one node. */
struct claim_group {
    const struct kube_object *vm;
    struct node_rules rules;
    struct queued_claim **members;
    size_t len;
};

struct queue {
    const struct node_traits **nodes;
    size_t node_count;
    struct queued_claim **waiting; /* These claims hold nothing. */
    size_t waiting_count;
    struct claim_group **misplaced; /* These claims all hold, but not where their VM can run. */
    size_t misplaced_count;
};

/* Sets each claim's turn. It sorts the lists, and uses up the stock. */
void queue_plan(struct queue *queue);
