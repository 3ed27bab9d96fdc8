/* The labels and annotations that a VM passes on to its pod, at the start and while it runs. Pure.
 *
 * Others put keys on the pod too. So the pod's annotation davit.dev/inherited lists the keys that
 * came from the VM, each with a hash of the value that the VM had.
 *
 * A claim passes its annotations about eviction on to its holders in the same way. */
#pragma once

#include "api/neighbours.h"
#include "base/arena.h"
#include "base/json.h"

enum metadata_part {
    METADATA_LABELS,
    METADATA_ANNOTATIONS,
    METADATA_PART_COUNT
};

struct inherited_key {
    const char *name;
    uint64_t hash;   /* Of its value. */
    bool is_foreign; /* The pod's value is someone else's, so it stays when the VM drops the key. */
};

/* Each part is sorted by name. */
struct inheritance {
    struct inherited_keys {
        struct inherited_key *items;
        size_t len;
    } parts[METADATA_PART_COUNT];

    bool has_list; /* Of a pod, which then does not need its managedFields. */
    bool lacks_guard[EVICTION_GUARD_COUNT]; /* It has no value for that eviction guard. */
};

/* What a VM with this metadata passes on, and what a pod with this metadata has received. The pod
 * needs its managedFields if it has no list. The results belong to `arena`. */
struct inheritance inheritance_of_vm(json_object *metadata, struct arena *arena);
struct inheritance inheritance_of_pod(json_object *metadata, struct arena *arena);

/* What a holder has received. The result belongs to `arena`. */
struct inheritance inheritance_of_holder(json_object *metadata, struct arena *arena);

/* The labels and annotations for a new pod, with the list. Borrows the VM's `metadata`. The caller
 * owns the result. */
json_object *inheritance_for_new_pod(json_object *metadata);

/* Each member names one key in which the pod differs from its VM, or is NULL. Both are borrowed. */
struct inheritance_gap {
    const char *live;       /* A patch can mend it. */
    const char *next_start; /* Only a new pod can. */
};

struct inheritance_gap inheritance_compare(const struct inheritance *vm,
                                           const struct inheritance *pod);

/* Adds to `patch`, the metadata of a merge patch, what closes the live part of the gap. Borrows the
 * VM's `metadata`. */
void inheritance_patch(json_object *metadata, const struct inheritance *pod, json_object *patch);
