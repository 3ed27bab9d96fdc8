/* Whose turn it is, among the claims that want a hold or a better one. Pure.
 *
 * The scheduler tries waiting pods in no dependable order. So a holder is gated, and is shown to
 * the scheduler only when it can take nothing that is due to a claim ahead of it. */
#pragma once

#include "api/gpu_claim.h"
#include "api/gpu_class.h"
#include "resolve/node_match.h"

enum turn_kind {
    TURN_NONE,
    TURN_GO,          /* There is room for it, best on `node`. */
    TURN_STAND_BY,    /* There is none, and it waits at the scheduler, ahead of other pods. */
    TURN_BEHIND,      /* It waits for other claims. */
    TURN_NO_NODE,     /* No node would ever do. */
    TURN_MOVE,        /* It has a hold, and is to get one on `node` for the VM. */
    TURN_CANNOT_MOVE, /* It has a hold that is of no use to the VM, and there is no other. */
};

/* Strings are borrowed, and NULL where the kind has no use for them. */
struct turn {
    enum turn_kind kind;
    const char *node;
    const char *vm_name;
};

/* One class on one node. */
struct stock {
    int64_t gpus;
    int64_t free;

    /* Private: the claims so far that have an eye on it. */
    int64_t smallest_order;
    bool awaited_by_attached;
};

struct supply {
    const struct gpu_class *class;
    struct stock *stock; /* One for each of the market's nodes. */
    bool pods_wait;      /* Pods other than holders wait for these GPUs. */
    bool has_line;       /* Private. */
};

struct seeker {
    const struct gpu_claim *claim;
    struct supply *supply;
    struct node_rules rules;
    const char *heading_for; /* Where its holder has been sent, or NULL. */
    const char *landed_on;   /* Where that holder is, if it has a node. */
    bool stalled;            /* The scheduler has long refused it, though there seems to be room. */
    struct party *party;     /* The VM to steer by, or NULL. */

    struct turn turn; /* The result. */
    bool spoken_for;  /* Private. */
};

/* A VM with all of its claims. */
struct party {
    const struct kube_object *vm;
    struct node_rules rules;
    struct seeker **members;
    size_t len;
};

struct market {
    const struct node_traits **nodes;
    size_t node_count;
    struct seeker **waiting; /* They hold nothing. */
    size_t waiting_count;
    struct party **stranded; /* All their claims hold, but not where the VM can run. */
    size_t stranded_count;
};

/* Orders two claims by their places in line, as strcmp does. */
int line_compare(const struct gpu_claim *a, const struct gpu_claim *b);

/* Sets each seeker's turn. It sorts the lists, and uses up the stock. */
void line_plan(struct market *market);
