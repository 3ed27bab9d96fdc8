/* What the controller keeps of a VirtualMachine. Most reconciles need only these fields, so the
 * spec stays packed until a pod is to be built. */
#pragma once

#include "api/vm.h"
#include "api/vm_migratable.h"
#include "api/vm_status.h"
#include "base/string_list.h"
#include "cluster/identity_write.h"
#include "cluster/packed_json.h"
#include "pod/inheritance.h"

struct vm_record {
    struct kube_object meta;
    const struct packed_json *source; /* The spec, labels, annotations and status.identity. */
    const char *spec_hash;
    const char *fixed_hash;
    const char *size_hash;    /* NULL unless the guest can be resized. */
    const char *pod_name;     /* Of the recorded pod, or else of the one that a start would make. */
    const char *claim_names;  /* Separated by slashes, which no name has; or NULL. */
    const char *related_keys; /* Of its volumes and attachments, separated by spaces; or NULL. */
    const char *written_keys; /* The same, of the volumes that it writes to as disks. */
    const char *source_keys;  /* The same, of the claims and snapshots that it copies. */
    const char *finish_note;  /* The annotation ANNOTATION_FINISHED, or NULL. */
    const char *pool_revision; /* The annotation ANNOTATION_POOL_REVISION, or NULL. */
    const char *guest_refresh; /* The start of the annotation ANNOTATION_REFRESH_GUEST, or NULL. */
    enum run_policy run_policy;
    enum eviction_strategy eviction_strategy;
    struct idle_rule idle;
    bool has_ssh_keys;
    bool replugs_gpus;
    bool has_devices;
    bool has_hot_volumes;
    bool creates_volumes;
    bool has_liveness_probe;
    bool requires_anti_affinity;
    bool restricts_nodes; /* Room for one of its claims may not be enough. */
    struct migration_blocker migration_blocker;
    struct identity_write identity_write;
    struct inheritance inheritance;
    struct vm_status status;
};

/* Fills a record from kube_object_new(). Always true. */
bool vm_record_decode(json_object *json, struct kube_object *object);

/* Adds the names of the VM's claims, sorted. */
void vm_record_claims(const struct vm_record *vm, struct string_list *names);

/* The same, with their keys. */
void vm_record_claim_keys(const struct vm_record *vm, struct string_list *keys);

bool vm_record_has_several_claims(const struct vm_record *vm);

/* Whether the VM has reported that it cannot start where its claims hold their GPUs. */
bool vm_record_claims_misplaced(const struct vm_record *vm);
