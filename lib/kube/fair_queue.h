/* A queue in which namespaces take turns. Each namespace's items keep their order, and a namespace
 * with a thousand items makes another wait for only one of them. Pure. */
#pragma once

#include <sys/queue.h>

#include "base/map.h"

/* Part of whatever is queued. Every member is private. */
struct fair_item {
    void *owner;
    struct fair_lane *lane;
    TAILQ_ENTRY(fair_item) link;
};

/* Every member is private. */
struct fair_queue {
    struct map lanes; /* By namespace. */
    TAILQ_HEAD(, fair_lane) turns;
};

void fair_queue_init(struct fair_queue *queue);
void fair_queue_cleanup(struct fair_queue *queue);

/* `key` is "namespace/name" or "name". Borrows `item` and `owner` until the item is removed. */
void fair_queue_add(struct fair_queue *queue, struct fair_item *item, const char *key, void *owner);

/* The owner of the item whose turn it is, or NULL. */
void *fair_queue_first(const struct fair_queue *queue);

/* Removing the first item ends its namespace's turn. */
void fair_queue_remove(struct fair_queue *queue, struct fair_item *item);

/* Puts an item that is in a queue before the others of its namespace. */
void fair_queue_move_to_front(struct fair_item *item);
