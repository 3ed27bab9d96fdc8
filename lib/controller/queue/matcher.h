/* Knows which nodes suit each waiting claim, and each VM whose claims need a node.
 *
 * The answers last from one plan to the next, and objects with equal rules share one. So a plan
 * tests only the rules that have changed, and the others only on the nodes that have changed.
 *
 * Each namespace has an allowance of steps for each plan. What it leaves undone goes on before the
 * next plan, so a namespace with costly rules delays only its own claims. */
#pragma once

#include "cluster/cluster.h"
#include "controller/queue/node_fit.h"

struct matcher;

/* What is known about one claim or VM. With neither member set, the answer is not known yet. */
struct match {
    const struct node_fit *fit; /* The latest whole answer, which may be behind a change. */
    bool is_invalid;            /* The object has no rules, because it is malformed or gone. */
};

/* Borrows `cluster`. The caller owns the result. */
struct matcher *matcher_new(const struct cluster *cluster);

/* Consumes `matcher`. */
void matcher_free(struct matcher *matcher);

/* Call this when a VM's anti-affinity may rule out other nodes than before. */
void matcher_note_group_change(struct matcher *matcher);

/* Begins the work for one plan. The table's positions and names last until the next call.
 * Without `will_ask` the table is left as it is, so that an empty queue costs nothing. */
const struct node_table *matcher_begin(struct matcher *matcher, bool will_ask);

/* The plan that has just begun asks about only some claims, and no answer is to be forgotten. */
void matcher_keep_other_answers(struct matcher *matcher);

/* These ask for an answer, which matcher_work() fills in. The result is borrowed until the next
 * matcher_begin(). An answer that no plan asks for is forgotten. */
const struct match *matcher_ask_claim(struct matcher *matcher, const struct gpu_claim *claim);
const struct match *matcher_ask_second_hold(struct matcher *matcher, const struct gpu_claim *claim,
                                            const char *migration_uid);
const struct match *matcher_ask_vm(struct matcher *matcher, const struct vm_record *vm);

/* Works on the answers. Returns false if the steps ran out before the plan may go on. */
bool matcher_work(struct matcher *matcher, int64_t *steps);

/* Whether some namespace used up its allowance, so that another plan must follow. */
bool matcher_is_behind(const struct matcher *matcher);
