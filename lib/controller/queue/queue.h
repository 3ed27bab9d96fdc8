/* The input and the result of one plan. It borrows nothing from the caches, so a plan can go on in
 * a later turn of the loop. A node is known by its position in the node table. */
#pragma once

#include "api/gpu_class.h"
#include "cluster/queue_order.h"
#include "cluster/turn.h"
#include "controller/queue/matcher.h"

/* What it costs to copy one claim into a snapshot, to serve it, or to store its turn. */
enum {
    STEPS_PER_CLAIM = 32
};

/* The GPUs of one class on one node. */
struct stock {
    int64_t gpus;
    int64_t free;
    int64_t leaving;        /* The slots of pods that are on their way out. */
    int64_t smallest_share; /* The fewest slots that one pod has here, or 0. */
    bool lists_gpus;     /* The node has the class's resource, though perhaps with the count 0. */
    bool lacks_kvm;      /* No guest can run here. */
    int64_t taken_since; /* When the oldest pod with slots came here; 0 if there is none. */

    /* Private: what is known of the claims, planned so far, that could use these GPUs. */
    int64_t smallest_order;
    bool awaited_by_attached;
    bool is_assigned; /* A claim has been sent here. */
    bool has_nominee;
    bool is_saved; /* What comes free here is kept for one claim. */
};

/* The claims of a class that a short plan skips, as seen from one place in the queue; see
 * shortlist.h. */
struct skipped_claims {
    int64_t count_ahead;
    bool one_ahead_is_recent; /* It has not waited long. */
    bool some_follow;         /* The claim in this place is the last listed one of its sort. */
};

/* The GPUs of one class on all nodes. */
struct supply {
    enum class_placement placement;
    struct stock *stock; /* One for each position in the node table. */
    bool pods_wait;      /* Pods other than holders wait for these GPUs. */
    int64_t save_up_after;
    int64_t last_queued_at; /* Of the waiting claim that joined last. */

    /* Results. */
    int64_t queue_length;
    bool hides_claim; /* A claim that suits no node is kept from the autoscaler for now. */

    /* Private. */
    bool has_queue;
    bool has_recent_claim; /* One of the claims planned so far has not waited long. */
    bool has_undecided;
    const struct queued_claim *saver; /* The claim for which a node is saved up, or NULL. */
    size_t saved_node;
    struct skipped_claims skipped; /* While a shortlist is made. */
};

/* The nodes to which claims of one sort are confined; see steering.h. */
struct steering {
    bool is_confined;
    bool *allowed;           /* One for each position in the node table. */
    const char *confinement; /* NULL if each holder is to be tied to one node. */

    /* While a shortlist is made. */
    size_t listed_count;
    struct skipped_claims *at_last_listed;
};

struct queued_claim {
    const char *uid;
    struct queue_place place;
    int64_t count;
    struct supply *supply;
    const struct match *match;

    /* Each is a node's name, or NULL. */
    const char *held_on;
    const char *heading_for;  /* The node to which its holder has been sent. */
    const char *nominated_on; /* The node that the scheduler keeps for its holder. */
    const char *landed_on;    /* The node that the holder has got. */

    bool holds; /* The claim has a hold, and is not being deleted. */
    bool is_released;
    bool is_ungated;            /* Its holder waits at the scheduler. */
    bool was_refused;           /* The scheduler has tried the holder without success. */
    bool stalled;               /* It has long done so, though there seems to be room. */
    bool had_position;          /* Its status shows a place in the queue. */
    bool has_waited_long;       /* An autoscaler has had time to add a node for it. */
    bool may_save_up;           /* It has waited for its class's saveUpAfter. */
    bool may_change_saved_node; /* It has tried its saved node for long enough. */
    bool shares_vm;             /* One of the VMs in `vm_matches` names another claim too. */
    bool is_skipped;            /* A short plan leaves the claim's turn as it is. */

    struct claim_saving saving;      /* As in the last plan. */
    struct claim_group *group;       /* The VM whose needs guide the choice of a node, or NULL. */
    const struct match **vm_matches; /* The claim goes only where one of these VMs can run. */
    size_t vm_count;
    struct skipped_claims skipped; /* Zeroed in a whole plan. */

    /* When `has_waited_long` and `may_save_up` will become true; 0 if they are, or never will. */
    int64_t waits_long_at;
    int64_t may_save_up_at;

    /* Results. */
    struct turn turn;
    bool follows_its_sort; /* A claim ahead with the same needs has found no room. */

    /* Private. */
    bool has_destination;
    bool has_prospect;
    struct steering *sort;           /* Shared by the claims with equal rules, orders and VMs. */
    const struct steering *steering; /* The same if it confines the claim, or else NULL. */
};

/* A VM with all of its claims, which must hold on one node. */
struct claim_group {
    const char *vm_key;
    const char *vm_name;
    int64_t created_at;
    const struct match *match;
    struct queued_claim **members;
    size_t len;
};

/* A claim whose guest migrates. */
struct migrating_claim {
    struct queued_claim *claim;
    const struct match *match; /* For its second holder. */
    const char *node;          /* That of its second hold, or NULL. */
    bool has_landed;
    bool is_over_budget; /* It cannot have a second holder, so no GPUs are set aside for it. */
};

/* A VM whose migration needs a second hold for each of its claims, all on one node. */
struct migrating_group {
    const char *uid; /* Of the migration. */
    int64_t since;
    const struct match *match;
    const char **ruled_out; /* The source's node, and those that cannot run the guest. */
    size_t ruled_out_count;
    struct migrating_claim *members;
    size_t len;
};

struct queue {
    const struct node_table *nodes;
    struct queued_claim **waiting; /* These claims hold nothing. */
    size_t waiting_count;
    struct claim_group **misplaced; /* These claims all hold, but not where their VM can run. */
    size_t misplaced_count;
    struct claim_group **waking; /* These claims hold or are released, and their VM waits. */
    size_t waking_count;
    struct migrating_group *migrating; /* The longest wait comes first. */
    size_t migrating_count;
    int64_t now;

    /* Private. */
    size_t progress;
    struct map without_room; /* The first claim of each sort that found no room. */
    struct map steerings;
    struct map prospects; /* For each sort of waking group, whether it wakes. */
    struct arena arena;
};

static inline const char *queue_node_name(const struct queue *queue, size_t node)
{
    return queue->nodes->entries[node].name;
}

/* A kubelet lists no GPUs while their plugin is away, as it is after a reboot. */
static inline bool stock_is_restarting(const struct stock *stock)
{
    return stock->lists_gpus && stock->gpus == 0;
}

static inline bool match_suits(const struct match *match, size_t node)
{
    return node_fit_suitability(match->fit, node) == NODE_SUITS;
}

static inline bool match_is_known(const struct match *match)
{
    return match->fit || match->is_invalid;
}

/* False for a node that is of no use to the claim's VMs. */
static inline bool claim_may_go_to(const struct queued_claim *queued, size_t node)
{
    return !queued->steering || queued->steering->allowed[node];
}

/* Pays for one pass over the nodes, in which each needs that many lookups. About four lookups make
 * a step. */
static inline void queue_pay_for_pass(const struct queue *queue, size_t lookups, int64_t *steps)
{
    *steps -= 1 + (int64_t)(queue->nodes->len * lookups / 4);
}

static inline void queue_cleanup(struct queue *queue)
{
    map_cleanup(&queue->without_room);
    map_cleanup(&queue->steerings);
    map_cleanup(&queue->prospects);
    arena_cleanup(&queue->arena);
}
