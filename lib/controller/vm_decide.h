/* The next step for a VirtualMachine. Pure. */
#pragma once

#include "api/gpu_claim.h"
#include "controller/pod_record.h"
#include "controller/vm_record.h"

enum {
    /* After that the kubelet is asked to end a launcher that has not cut the power itself. */
    POWER_CUT_PATIENCE_SECONDS = 10,
    /* Not 0, which would remove the pod while its guest still ran. */
    KILL_GRACE_SECONDS = 1,
};

/* All borrowed. */
struct vm_observed {
    const struct vm_record *vm;
    const struct pod_record *pod; /* Whichever has the VM's pod name, or NULL. */
    int64_t now;
    int64_t slow_start_seconds;

    bool recorded_pod_gone;            /* A live read has shown that. */
    const struct pod_record *departed; /* Its final state, if the watch showed one. */

    /* Needed only where vm_needs_resolving() says so. */
    struct obstacle obstacle;
    const char *holds;
    const struct gpu_claim *next_claim; /* The first that is not attached to the pod yet. */

    enum disk_contest disks; /* For a pod that has its gate. */
    const char *refusal;     /* Why the API server has just refused the pod. */
};

enum vm_action {
    VM_UPDATE_STATUS, /* Which is no write if the status is the same. */
    VM_CREATE_POD,
    VM_ATTACH_CLAIM,
    VM_UNGATE_POD,
    VM_CONTROL_POD, /* Tell its launcher what the status says. */
    VM_STOP_POD,    /* Delete it. */
    VM_KILL_POD,    /* Delete it with next to no grace period. */
    VM_DISCARD_POD, /* Delete it only if it is unchanged, since its guest must not have started. */
    VM_CONFIRM_POD_GONE,
};

struct vm_decision {
    enum vm_action action;
    struct vm_status status;       /* For VM_UPDATE_STATUS. */
    bool is_warning;               /* Whether a change of Ready is bad news. */
    const char *ignored_action;    /* Why a power action has done nothing, or NULL. */
    int64_t look_again_at;         /* 0 if only a change matters. */
    const struct gpu_claim *claim; /* For VM_ATTACH_CLAIM. */
};

/* Resolving parses the spec, which most passes can do without. */
bool vm_needs_resolving(const struct vm_observed *seen);

/* The result borrows from `seen` and `arena`. */
struct vm_decision vm_decide(const struct vm_observed *seen, struct arena *arena);
