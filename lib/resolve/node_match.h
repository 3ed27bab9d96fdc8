/* Whether a node suits a pod's selector, node affinity and tolerations, by the scheduler's rules.
 * Pure. It only steers: the scheduler has the last word. */
#pragma once

#include "base/arena.h"
#include "base/json.h"

#define SYSTEM_TAINT_PREFIX "node.kubernetes.io/"
#define TAINT_CORDONED SYSTEM_TAINT_PREFIX "unschedulable"

struct node_label {
    const char *key;
    const char *value;
};

struct node_taint {
    const char *key;
    const char *value;
    const char *effect;
};

struct node_traits {
    const char *name;
    const struct node_label *labels;
    size_t label_count;
    const struct node_taint *taints; /* Those that keep pods away. */
    size_t taint_count;
    bool cordoned;
    uint64_t digest; /* Changes with any of the above. */
};

/* The arena owns the result. */
struct node_traits node_traits_decode(json_object *node, struct arena *arena);

/* NULL if the node lacks it. */
const char *node_label(const struct node_traits *node, const char *key);

/* Each is borrowed from a pod's spec, and may be NULL. */
struct node_rules {
    json_object *selector;
    json_object *required_terms;
    json_object *preferred_terms;
    json_object *tolerations;
    json_object *volume_terms; /* A list of required terms for each volume; see vm_reach(). */
};

struct node_rules node_rules_of(json_object *pod_spec);

/* Why the pod cannot go there now, to follow "the node"; or NULL if it can. */
const char *node_objection(const struct node_traits *node, const struct node_rules *rules);

/* Whether it could once the node is uncordoned and well. */
bool node_could_suit(const struct node_traits *node, const struct node_rules *rules);

/* The sum of the weights of the preferred terms that the node meets. */
int64_t node_preference(const struct node_traits *node, const struct node_rules *rules);
