#include "kube/fair_queue.h"

#include <stdbool.h>
#include <string.h>

#include "base/memory.h"

/* The items of one namespace. A lane is never empty. */
struct fair_lane {
    char *namespace;
    TAILQ_HEAD(, fair_item) items;
    TAILQ_ENTRY(fair_lane) link;
};

static void lane_free(void *value)
{
    struct fair_lane *lane = value;

    free(lane->namespace);
    free(lane);
}

void fair_queue_init(struct fair_queue *queue)
{
    queue->lanes = (struct map){0};
    TAILQ_INIT(&queue->turns);
}

void fair_queue_cleanup(struct fair_queue *queue)
{
    map_clear(&queue->lanes, lane_free);
}

static struct fair_lane *find_or_add_lane(struct fair_queue *queue, const char *key)
{
    const char *slash = strchr(key, '/');
    CLEANUP(heap) char *namespace = xstrndup(key, slash ? (size_t)(slash - key) : 0);
    struct fair_lane *lane = map_get(&queue->lanes, namespace);

    if (!lane) {
        lane = NEW(struct fair_lane);
        lane->namespace = STEAL(namespace);
        TAILQ_INIT(&lane->items);
        TAILQ_INSERT_TAIL(&queue->turns, lane, link);
        map_put(&queue->lanes, lane->namespace, lane);
    }
    return lane;
}

void fair_queue_add(struct fair_queue *queue, struct fair_item *item, const char *key, void *owner)
{
    item->owner = owner;
    item->lane = find_or_add_lane(queue, key);
    TAILQ_INSERT_TAIL(&item->lane->items, item, link);
}

void fair_queue_move_to_front(struct fair_item *item)
{
    TAILQ_REMOVE(&item->lane->items, item, link);
    TAILQ_INSERT_HEAD(&item->lane->items, item, link);
}

void *fair_queue_first(const struct fair_queue *queue)
{
    const struct fair_lane *lane = TAILQ_FIRST(&queue->turns);

    return lane ? TAILQ_FIRST(&lane->items)->owner : NULL;
}

void fair_queue_remove(struct fair_queue *queue, struct fair_item *item)
{
    struct fair_lane *lane = STEAL(item->lane);
    bool had_turn = fair_queue_first(queue) == item->owner;

    TAILQ_REMOVE(&lane->items, item, link);
    if (TAILQ_EMPTY(&lane->items)) {
        TAILQ_REMOVE(&queue->turns, lane, link);
        lane_free(map_remove(&queue->lanes, lane->namespace));
    } else if (had_turn) {
        TAILQ_REMOVE(&queue->turns, lane, link);
        TAILQ_INSERT_TAIL(&queue->turns, lane, link);
    }
}
