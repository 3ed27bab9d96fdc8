/* The slots that a node should advertise. Pure. */
#pragma once

#include "cluster/cluster.h"

/* A ResourceList of all the node's slots, which the caller owns; NULL if the node has them. */
json_object *slots_decide(const struct cluster *cluster, const struct node_record *node);
