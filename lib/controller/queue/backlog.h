/* Tells how soon a change needs a new plan. A plan visits every waiting claim, so a long queue
 * cannot afford one for each claim that joins it. No I/O. */
#pragma once

#include "cluster/cluster.h"
#include "controller/queue/queue.h"

enum plan_need {
    PLAN_NOT_NEEDED,
    PLAN_CAN_WAIT, /* The change concerns only claims far back, for which no node has room. */
    PLAN_NEEDED_NOW,
};

/* What the last plan left of each class that has a long queue. A zeroed backlog is empty. */
struct backlog {
    struct map by_class;
};

/* Replaces the backlog with that of a finished plan; `supplies` is by class name. Returns true if a
 * change that could wait before might now need a plan at once. */
bool backlog_update(struct backlog *backlog, const struct queue *queue, const struct map *supplies);
void backlog_cleanup(struct backlog *backlog);

/* For a change that the planner's watch table lets through. */
enum plan_need backlog_judge(const struct backlog *backlog, const struct cluster *cluster,
                             const struct kube_kind *kind, const struct kube_change *change);
