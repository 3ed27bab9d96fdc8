/* What the controller keeps of a VirtualMachine. Most passes need no more than its fields; the spec
 * stays text until a pod is to be built. */
#pragma once

#include "api/vm.h"
#include "api/vm_status.h"
#include "base/string_list.h"

struct vm_record {
    struct kube_object meta;
    const char *text; /* JSON: the spec, labels and annotations. */
    const char *spec_hash;
    const char *pod_name;
    const char *claim_names;  /* Separated by slashes, which no name has; or NULL. */
    const char *related_keys; /* Of its volumes and attachments, separated by spaces; or NULL. */
    enum run_policy run_policy;
    bool has_devices;
    bool has_liveness_probe;
    bool keeps_apart; /* Its anti-affinity is required. */
    bool is_choosy;   /* Not every node that has room for one of its claims would do. */
    struct vm_status status;
};

/* Fills a record from kube_object_new(). Always true. */
bool vm_record_decode(json_object *json, struct kube_object *object);

/* Adds the names of the VM's claims, sorted. */
void vm_record_claims(const struct vm_record *vm, struct string_list *names);
