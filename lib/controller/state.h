/* What the reconcilers share: a cache and a queue for each kind. Private to this folder. */
#pragma once

#include "api/gpu_class.h"
#include "controller/amounts.h"
#include "kube/events.h"
#include "kube/informer.h"
#include "kube/workqueue.h"
#include "resolve/resolve.h"

struct pass;

enum vm_index {
    VMS_BY_POD_KEY,
    VMS_BY_CLAIM_KEY,
    VMS_BY_STATE,
    VMS_BY_RELATED_KEY /* Of a volume or an attachment. */
};
enum pod_index {
    PODS_BY_NODE,
    PODS_BY_STEM,
    PODS_BY_DISK,
    PODS_CHARGED_TO /* A namespace, for slots. */
};
enum claim_index {
    CLAIMS_BY_CLASS,
    CLAIMS_BY_ATTACHED_POD,
    CLAIMS_BY_STEM,
    CLAIMS_SEEKING /* By ANY_NODE, and by the node that a claim waits for. */
};
enum rule_index {
    BY_NAMESPACE /* For LimitRanges and ResourceQuotas. */
};

/* Index values that stand for a state rather than a name. */
#define NO_NODE ""
#define ANY_NODE ""
#define VM_UNSTARTED "unstarted" /* It has devices, and no guest is running. */
#define VM_PINNED "pinned"       /* It is trying to start on its claims' node. */
#define VM_ALOOF "aloof"         /* The same, with a required anti-affinity. */
#define VM_STRANDED "stranded"   /* It has found that it cannot. */

struct node_record {
    struct kube_object meta;
    struct amounts allocatable;
    struct node_traits traits; /* Zeroed if it has no extended resource. */
};

/* An object of which one member matters. */
struct text_record {
    struct kube_object meta;
    const char *text; /* JSON */
};

struct kind {
    struct controller *controller;
    const struct kube_resource *resource;
    const char *name; /* In metrics. */
    struct kube_cache *cache;
    struct kube_informer *informer; /* NULL if the kind is not watched. */
    struct workqueue *queue;        /* NULL if it is not reconciled. */
    void (*reconcile)(struct pass *pass);
    const char *muted_key; /* While a pass stores the reply to its own write. */
};

enum {
    KIND_COUNT = 10 + RELATED_KIND_COUNT
};

struct controller {
    struct kube_client *client;
    struct kube_events *events;
    struct pod_settings settings;
    union {
        struct kind kinds[KIND_COUNT];
        struct {
            struct kind vms, pods, claims, classes, nodes, limit_ranges, quotas;
            struct kind webhooks, policies, bindings;
            struct kind related[RELATED_KIND_COUNT];
        };
    };
    struct gpu_catalog catalog; /* Borrows from the cache of classes. */
    struct map departed;        /* VM key -> its recorded pod's final state, owned. */
    struct map unborn_pods;     /* Key -> a pod that is being created under a budget, owned. */
    struct line_keeper *line;
    struct timer *resync;
    bool active;
    size_t live_reads; /* By admission, under way. */
    void (*on_synced)(void *userdata);
    void *userdata;
};
