/* A plan, together with all that set-up found out on the node. */
#pragma once

#include "device/assign.h"
#include "plan/address.h"
#include "plan/layout.h"

/* The descriptors that QEMU inherits. */
enum {
    QEMU_QMP_FD = 3,
    QEMU_FIRST_DISK_FD = 10,
    QEMU_FIRST_TAP_FD = QEMU_FIRST_DISK_FD + PLAN_MAX_DISKS,
    QEMU_FD_COUNT = QEMU_FIRST_TAP_FD + PLAN_MAX_INTERFACES,
};

#define KERNEL_PATH SCRATCH_DIR "/kernel"
#define INITRD_PATH SCRATCH_DIR "/initrd"
#define CLOUD_INIT_PATH SCRATCH_DIR "/cidata.iso"
#define OVERLAY_PATH_FORMAT SCRATCH_DIR "/disk-%zu.qcow2"

struct machine_nic {
    struct mac mac;
    int mtu;
};

struct machine {
    const struct plan *plan; /* Borrowed. */
    struct assignment devices;
    bool has_initrd;
    bool disk_is_qcow2[PLAN_MAX_DISKS];
    struct machine_nic nics[PLAN_MAX_INTERFACES];

    /* The launcher's descriptor for each of QEMU's, or 0. They stay open until it exits. */
    int files[QEMU_FD_COUNT];
};
