/* The resolved guest: what the controller tells the launcher.
 *
 * Launchers outlive upgrades, so the format only gains fields. */
#pragma once

#include "base/fields.h"

enum {
    PLAN_VERSION = 1,
    PLAN_MAX_BYTES = 200 * 1024, /* A pod's annotations may total 256 KiB. */
    PLAN_MAX_DISKS = 16,
    PLAN_MAX_INTERFACES = 8,
    PLAN_MAX_GPUS = 32,
    PLAN_MAX_HOST_DEVICES = 16,
};

enum architecture {
    ARCHITECTURE_AMD64,
    ARCHITECTURE_ARM64
};
extern const char *const architecture_names[];

enum binding {
    BINDING_BRIDGE,
    BINDING_MASQUERADE
};

struct plan_kernel {
    const char *cmdline;
};

struct plan_cloud_init {
    const char *user_data;
    const char *network_data;
};
extern const struct field plan_cloud_init_fields[];

struct plan_disk {
    const char *name;
    bool read_only;
    const struct plan_cloud_init *cloud_init; /* NULL: a shim hands it out of an image. */
};

struct plan_interface {
    const char *name;
    const char *link; /* In the pod. */
    enum binding binding;
    const char *mac;  /* NULL: the link's. */
    const char *cidr; /* For masquerade. */
};

/* One unit of a resource. */
struct plan_device {
    const char *name;
    const char *resource;
    const char *variable; /* Tried before the conventional names; may be NULL. */
    bool emulated;
};

struct plan {
    int64_t version;
    const char *name;
    const char *uid;
    enum architecture architecture;
    bool emulation;
    int64_t sockets;
    int64_t cores_per_socket;
    int64_t memory_mib;
    int64_t grace_seconds;
    const struct plan_kernel *kernel;
    const struct plan_disk *disks;
    size_t disk_count;
    const struct plan_interface *interfaces;
    size_t interface_count;
    const struct plan_device *gpus;
    size_t gpu_count;
    const struct plan_device *host_devices;
    size_t host_device_count;
};

/* The caller owns the result. */
json_object *plan_encode(const struct plan *plan);

/* `plan` starts zeroed and borrows from `arena` afterwards. */
int plan_decode(const char *text, size_t len, struct plan *plan, struct arena *arena,
                struct error *err);
