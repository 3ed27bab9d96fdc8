/* Disks and shared file systems. `index` is the place in the plan's list. See props.h. */
#pragma once

#include "launcher/common/machine.h"
#include "launcher/qemu/props.h"

/* The name of the block node that the guest's disk uses. */
#define DISK_NODE_FORMAT "disk%zu"

/* During a snapshot or a migration, a disk's device uses a filter that has this before the name of
 * its node. */
#define FILTER_NODE_PREFIX "cbw-"

/* The id of the character device that connects a file system to its virtiofsd. */
#define FILE_SYSTEM_CHARDEV_FORMAT "fs%zu"

/* A hotpluggable disk's block node is named like hot1-data. */
#define HOT_NODE_PREFIX "hot"

/* The file or device that holds the disk, or its overlay. NULL for a
 * read-only image, which has no overlay. The caller owns the result. */
char *disk_file_path(const struct machine *machine, size_t index);

/* The volume's file or device under an overlay. The caller owns the result. */
char *disk_base_path(const struct machine *machine, size_t index);

struct disk_file {
    const char *path; /* Borrowed. */
    bool is_device;
    bool read_only;
    struct disk_access access;
};

/* The block node for a file or a device in that format. Consumes `name`, which may be NULL. */
json_object *disk_file_props(const struct disk_file *disk, const char *format, json_object *name);

/* The object for an I/O thread. Consumes `id`. */
json_object *named_io_thread_props(json_object *id);

/* The object for one of the plan_io_threads(). */
json_object *io_thread_props(int64_t number);

/* An array of the disk's block nodes, in the order in which QEMU must get them. A disk from a
 * container image reads it from the descriptor set QEMU_FIRST_DISK_FD + `index`. */
json_object *disk_backend_props(const struct machine *machine, size_t index);

/* The disk as the guest sees it. A virtio disk sits behind the root port with the id `port`, and
 * any other on its bus's controller. */
json_object *disk_device_props(const struct plan *plan, size_t index, const char *port);

/* What every disk's device has, wherever it sits. Consumes `bus` and `node`. */
json_object *disk_guest_props(const struct plan *plan, const struct plan_disk *disk,
                              const char *driver, json_object *bus, json_object *node);

/* Whether SeaBIOS must not set up the virtio disks. It puts their queues at the top of the RAM,
 * where QEMU then loads the initrd of a kernel that it boots. An I/O thread that reads those queues
 * would take the initrd's bytes for requests. */
bool disks_are_hidden_from_bios(const struct plan *plan);

json_object *sata_controller_props(void);

/* All SCSI disks share this controller, which takes the port of the first. */
json_object *scsi_controller_props(const struct plan *plan, const char *port);

json_object *file_system_device_props(const struct plan *plan, size_t index, const char *port);

/* The plan's name for the disk whose block node QEMU has named, borrowed; NULL for another node. */
const char *disk_name_of_node(const struct plan *plan, const char *node);
