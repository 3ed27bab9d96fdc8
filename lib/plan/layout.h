/* What the controller, the launcher, the shim and the kubectl plugin agree on inside a VM pod.
 * Constants only, so that the shim needs nothing but libc. */
#pragma once

#define LAUNCHER_PATH "/usr/bin/davit-launcher"
#define SHIM_PATH "/usr/bin/davit-shim"
#define VIRTIOFSD_PATH "/usr/bin/virtiofsd"
#define POD_LINK "eth0"

/* From the pod's annotations. */
#define PLAN_DIR "/etc/davit"
#define PLAN_FILE_NAME "plan.json"
#define CONTROL_FILE_NAME "control.json"
#define NETWORK_STATUS_FILE_NAME "network-status.json"

/* Shared by all containers. */
#define SHARED_DIR "/run/davit"
#define SHARED_SHIM_PATH SHARED_DIR "/shim"
#define BOOTED_MARKER_PATH SHARED_DIR "/booted"
#define FILE_SYSTEM_SOCKET_FORMAT SHARED_DIR "/fs-%zu.sock"

/* A shim in each disk or kernel image listens on a SOCK_SEQPACKET socket. It answers a connection
 * with one message: open files, or else no files and a text that says why. */
#define KERNEL_SOCKET_PATH SHARED_DIR "/kernel.sock"
#define DISK_SOCKET_FORMAT SHARED_DIR "/disk-%zu.sock"
enum {
    HANDOFF_MAX_FILES = 2,
    HANDOFF_MAX_TEXT = 512
};

/* Volumes, by their disk's place in the plan. */
#define DISK_MOUNT_FORMAT "/mnt/disk-%zu"
#define DISK_DEVICE_FORMAT "/dev/davit-disk-%zu"
#define USER_DATA_MOUNT "/mnt/user-data"
#define NETWORK_DATA_MOUNT "/mnt/network-data"

/* The launcher's own: disks that last for one run, and the sockets that `attach` joins. */
#define SCRATCH_DIR "/var/lib/davit"
