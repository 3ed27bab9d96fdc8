/* Turns a VM's references to other objects into facts, so that building cannot fail. Pure. */
#pragma once

#include "api/gpu_claim.h"
#include "api/gpu_class.h"
#include "api/related.h"
#include "api/vm.h"
#include "base/string_list.h"
#include "resolve/node_match.h"
#include "resolve/settings.h"

/* All borrowed. */
struct resolve_context {
    const struct pod_settings *settings;
    const struct gpu_catalog *catalog;
    /* A claim in the VM's namespace, or NULL. */
    const struct gpu_claim *(*find_claim)(const struct vm *vm, const char *name, void *userdata);
    /* NULL for a node that is not known. This and list_group_nodes may themselves be NULL. */
    const struct node_traits *(*find_node)(const char *name, void *userdata);
    /* NULL for one that is not known. A PersistentVolume has no namespace. */
    const struct related *(*find_related)(enum related_kind kind, const char *namespace,
                                          const char *name, void *userdata);
    /* Adds the nodes of the other VMs of its anti-affinity group. */
    void (*list_group_nodes)(const struct vm *vm, struct string_list *nodes, void *userdata);
    void *userdata;
};

/* One entry of `gpus`. */
struct gpu_order {
    const char *name;
    const char *resource;
    const char *variable;
    int64_t count;
    const struct gpu_class *class; /* NULL if none manages the resource. */
    const struct gpu_claim *claim; /* NULL if the GPUs are taken only while the VM runs. */
};

struct resolved_vm {
    const struct vm *vm;
    const struct pod_settings *settings;
    const struct gpu_catalog *catalog;
    const struct gpu_order *orders;       /* As many as `vm->gpu_count`. */
    const char *node;                     /* Where its claims are, or NULL. */
    const char *holds;                    /* Changes when a claim is replaced or moves; or NULL. */
    const struct related **volume_claims; /* For each volume that is persistent. */
    const char **network_resources;       /* For each interface whose attachment names one. */
    struct plan plan;
};

/* Validates and resolves. Unless there is an obstacle, `*ret` is set and borrows from the other
 * arguments. The obstacle InvalidSpec also fills `faults`, which starts empty. */
struct obstacle vm_resolve(const struct vm *vm, const struct resolve_context *context,
                           struct resolved_vm *ret, struct faults *faults, struct arena *arena);
