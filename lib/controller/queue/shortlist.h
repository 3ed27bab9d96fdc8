/* The claims that a short plan has to visit. No I/O.
 *
 * Once a claim finds no room, the claims behind it with the same needs find none either, and affect
 * no other claim. So a whole plan lists only the first few of each sort, and a short plan skips the
 * rest. The short plan stands if the last listed claim of each sort still finds no room. */
#pragma once

#include "cluster/cluster.h"
#include "controller/queue/queue.h"

/* A zeroed shortlist is empty, and not usable. */
struct shortlist {
    struct map claims; /* A claim's key -> struct skipped_claims. */
    size_t cut_sorts;  /* How many sorts have claims that are skipped. */
    bool is_outdated;  /* Cleared by whoever takes the snapshot for a whole plan. */
};

void shortlist_cleanup(struct shortlist *list);

static inline bool shortlist_is_usable(const struct shortlist *list)
{
    return list->cut_sorts > 0 && !list->is_outdated;
}

/* Replaces the list with that of a whole plan. `claims` are all the claims of its snapshot. */
void shortlist_make(struct shortlist *list, const struct queue *queue, const struct map *claims);

/* Whether a short plan has given its claims the turns that a whole plan would have. */
bool shortlist_confirms(const struct shortlist *list, const struct queue *queue);

/* Lists a claim that does not wait but has got a turn, so that a short plan can take that away. */
void shortlist_add(struct shortlist *list, const char *key);

/* Marks the list as outdated if the change may concern a skipped claim. `is_far_back` says that the
 * change concerns only claims that are far back in a long queue. */
void shortlist_note(struct shortlist *list, const struct cluster *cluster,
                    const struct kube_kind *kind, const struct kube_change *change,
                    bool is_far_back);
