/* What the controller, the launcher and the shim agree on inside a VM pod. Constants only, so that
 * the shim needs nothing but libc. */
#pragma once

#define LAUNCHER_PATH "/usr/bin/davit-launcher"
#define SHIM_PATH "/usr/bin/davit-shim"

#define PLAN_DIR "/etc/davit"
#define PLAN_FILE_NAME "plan.json"

/* Shared by all containers. */
#define SHARED_DIR "/run/davit"
#define SHARED_SHIM_PATH SHARED_DIR "/shim"
#define BOOTED_MARKER_PATH SHARED_DIR "/booted"

/* A shim in each disk or kernel image listens on a SOCK_SEQPACKET socket. It answers a connection
 * with one message: open files, or else no files and a text that says why. */
#define KERNEL_SOCKET_PATH SHARED_DIR "/kernel.sock"
#define DISK_SOCKET_FORMAT SHARED_DIR "/disk-%zu.sock"
enum {
    HANDOFF_MAX_FILES = 2,
    HANDOFF_MAX_TEXT = 512
};

/* The launcher's own: overlays and the cloud-init disk. */
#define SCRATCH_DIR "/var/lib/davit"
