/* The kinds that several parts of the controller read: the record of each, and its indexes. */
#pragma once

#include "api/gpu_claim.h"
#include "api/gpu_class.h"
#include "api/related.h"
#include "cluster/node_record.h"
#include "cluster/pod_record.h"
#include "cluster/quota_record.h"
#include "cluster/turn.h"
#include "cluster/vm_record.h"
#include "kube/kind.h"

extern const struct kube_kind vm_kind; /* struct vm_record */
enum vm_index {
    VMS_BY_POD_KEY,
    VMS_BY_CLAIM_KEY,
    VMS_BY_NODE,
    VMS_BY_WRITTEN_KEY, /* The key of a volume that the VM writes to as a disk. */
    VMS_BY_SOURCE_KEY,  /* The key of a claim or a snapshot that a volume is copied from. */
    VMS_BY_STATE,       /* One of the states below. */
    VMS_BY_RELATED_KEY  /* The key of a volume or of a network attachment. */
};
#define VM_UNSTARTED "unstarted" /* The VM has devices, and no guest is running. */
#define VM_PINNED "pinned"       /* The VM is trying to start on its claims' node. */
#define VM_PINNED_WITH_ANTI_AFFINITY "pinned-with-anti-affinity" /* After "namespace/". */
#define VM_OUTSIDE_LIMIT_RANGE "outside-limit-range"             /* After "namespace/". */
#define VM_MIGRATING "migrating"                                 /* See migration_is_active(). */
#define VM_WAITS_FOR_CLAIM "waits-for-claim"   /* The VM reports WaitingForClaim. */
#define VM_CLAIMS_MISPLACED "claims-misplaced" /* See vm_record_claims_misplaced(). */

extern const struct kube_kind pod_kind; /* struct pod_record */
enum pod_index {
    PODS_BY_NODE, /* See pod_record_counted_on(). */
    PODS_BY_NAME_PREFIX,
    PODS_BY_DISK,
    PODS_BY_USAGE_PAGE, /* See gpu_usage_key_for(). Only pods that have an allocation. */
    PODS_PROTECTED_FOR, /* The value of the label LABEL_PROTECTED_FOR. */
    DISK_PODS_BY_OWNER, /* The owner's UID. */
    PODS_IN_GROUPS,     /* Placed pods of anti-affinity groups, by "namespace/group" and by node. */
    PODS_CHARGED_TO     /* The namespace whose quota pays for the pod's slots. */
};

extern const struct kube_kind claim_kind; /* struct gpu_claim */
enum claim_index {
    CLAIMS_BY_CLASS,
    CLAIMS_BY_NAMESPACE,
    CLAIMS_BY_USAGE_PAGE,   /* As PODS_BY_USAGE_PAGE. */
    CLAIMS_BY_ATTACHED_POD, /* And by the pod of the second hold. */
    CLAIMS_SAVING,          /* The class of a claim for which a node is being saved up. */
    CLAIMS_HOLDING_ON,      /* The node in the claim's status. */
    CLAIMS_LOST_IN,         /* The namespace of a claim that has lost its hold, or has DRA cards. */
    CLAIMS_RELEASED,        /* By ANY_NODE. */
    CLAIMS_BY_NAME_PREFIX,  /* That of the claim's holders. */
    CLAIMS_SEEKING          /* By ANY_NODE, and by the node that a claim waits for. */
};
#define ANY_NODE ""

extern const struct kube_kind class_kind; /* struct gpu_class */
extern const struct kube_kind node_kind;  /* struct node_record */
extern const struct kube_kind turn_record_kind;
extern const struct kube_kind related_kinds[RELATED_KIND_COUNT]; /* struct related */

/* The record of an object of which only one list matters. */
struct text_record {
    struct kube_object meta;
    const char *text; /* JSON */
};

extern const struct kube_kind quota_kind;       /* struct quota_record */
extern const struct kube_kind limit_range_kind; /* struct text_record: spec.limits */
enum namespace_rule_index {
    BY_NAMESPACE,
    QUOTAS_ON_LIMITS_IN /* The namespace of a quota on limits.cpu or the like. */
};

/* The objects that enforce holds, as text records of their webhooks or validations. */
extern const struct kube_kind webhook_configuration_kind;
extern const struct kube_kind policy_kind;
extern const struct kube_kind policy_binding_kind;
