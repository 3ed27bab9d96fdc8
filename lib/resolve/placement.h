/* Adds Davit's own rules to the affinity and tolerations that a user wrote. Pure. */
#pragma once

#include "api/vm.h"

/* These change `affinity`, an object, in place. A node rule is ANDed into every required term. */
void affinity_refuse_node_label(json_object *affinity, const char *key, const char *value);
void affinity_require_node(json_object *affinity, const char *node);
void affinity_prefer_node(json_object *affinity, const char *node); /* Less than the user's. */
void affinity_avoid_group(json_object *affinity, const struct vm_anti_affinity *rule);

/* A copy of `text`, or an empty affinity for NULL. The caller owns it. */
json_object *affinity_from_text(const char *text);

/* The VM's own affinity, with its architecture. The caller owns it. */
json_object *vm_affinity(const struct vm *vm);

/* Tolerates an unready or unreachable node without limit: deleting a pod there would not stop its
 * guest. The caller owns the array. */
json_object *tolerations_new(void);

/* Appends those in the JSON `text`, which may be NULL, that `tolerations` lacks. */
void tolerations_add(json_object *tolerations, const char *text);
