#include "launcher/qemu/storage_props.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "launcher/qemu/pci_props.h"
#include "plan/machine_type.h"

#define IMAGE_NODE_FORMAT "image%zu"
#define IO_THREAD_FORMAT "io%" PRId64

enum {
    /* QEMU's default is a queue for each vCPU, and each queue takes two descriptors. */
    MAX_DISK_QUEUES = 8,
    PHYSICAL_SECTOR_BYTES = 4096,
};

char *disk_file_path(const struct machine *machine, size_t index)
{
    const struct plan_disk *disk = &machine->plan->disks[index];

    switch (disk->source) {
    case SOURCE_IMAGE:
        return disk->read_only ? NULL : machine_path(machine, SCRATCH_DISK_FORMAT, index);
    case SOURCE_VOLUME_BLOCK:
        return machine_path(machine, DISK_DEVICE_FORMAT, index);
    case SOURCE_VOLUME_FILE:
        return machine_path(machine, VOLUME_FILE_FORMAT, index);
    case SOURCE_ROOTFS:
    case SOURCE_CLOUD_INIT:
    case SOURCE_FOLDER:
    case SOURCE_EMPTY:
        return machine_path(machine, SCRATCH_DISK_FORMAT, index);
    }
    abort();
}

char *disk_base_path(const struct machine *machine, size_t index)
{
    if (machine->plan->disks[index].base == SOURCE_VOLUME_BLOCK)
        return machine_path(machine, DISK_DEVICE_FORMAT, index);
    return machine_path(machine, VOLUME_FILE_FORMAT, index);
}

/* By default an I/O thread spins for up to 32 microseconds before it sleeps. It has no CPU of its
 * own in the pod, so it would take that time from the vCPUs. */
json_object *named_io_thread_props(json_object *id)
{
    return JOBJ({"qom-type", jstr("iothread")}, {"id", id}, {"poll-max-ns", jint(0)});
}

json_object *io_thread_props(int64_t number)
{
    return named_io_thread_props(jprintf(IO_THREAD_FORMAT, number));
}

/* Native AIO is used and not io_uring, which the default seccomp profile of containerd 2 forbids.
 * If the node has no AIO context left, QEMU falls back to a pool of threads. */
static json_object *file_node(const struct disk_file *disk)
{
    const struct disk_access *access = &disk->access;
    json_object *file =
        JOBJ({"driver", jstr(disk->is_device ? "host_device" : "file")},
             {"filename", jstr(disk->path)}, {"aio", access->is_cached ? NULL : jstr("native")});

    if (!access->large_sector_bytes || disk->read_only)
        return file;

    /* A device refuses to discard a part of a sector. QEMU 10.0 counts that as a failed write, and
     * would stop the guest for good. This filter drops such parts, and passes all else on.
     * Without `opt-discard` it would divide by zero. */
    return JOBJ({"driver", jstr("blkdebug")}, {"align", jint(access->large_sector_bytes)},
                {"opt-discard", jint(access->large_sector_bytes)}, {"image", file});
}

/* A writable node gives back the space that the guest discards or fills with zeros. The nodes
 * within it inherit `cache` and `discard`. */
json_object *disk_file_props(const struct disk_file *disk, const char *format, json_object *name)
{
    json_object *node = JOBJ({"driver", jstr(format)}, {"node-name", name},
                             {"read-only", jtrue_if(disk->read_only)});

    if (!disk->read_only) {
        jset(node, "discard", jstr("unmap"));
        jset(node, "detect-zeroes", jstr("unmap"));
    }
    if (!disk->access.is_cached)
        jset(node, "cache", JOBJ({"direct", jbool(true)}));
    jset(node, "file", file_node(disk));
    return node;
}

static json_object *disk_node(const struct machine *machine, size_t index, const char *format)
{
    const struct plan_disk *disk = &machine->plan->disks[index];
    CLEANUP(heap) char *path = disk_file_path(machine, index);
    const struct disk_file file = {path, disk->source == SOURCE_VOLUME_BLOCK, disk->read_only,
                                   machine->disk_access[index]};

    return disk_file_props(&file, format, jprintf(DISK_NODE_FORMAT, index));
}

static json_object *volume_base_node(const struct machine *machine, size_t index, json_object *name)
{
    CLEANUP(heap) char *path = disk_base_path(machine, index);
    const struct disk_file file = {path, machine->plan->disks[index].base == SOURCE_VOLUME_BLOCK,
                                   .read_only = true, .access.is_cached = true};

    return disk_file_props(&file, "raw", name);
}

/* Consumes `name`. A container's image is never written. It is read through the page cache, where
 * all of the node's guests share one copy. */
static json_object *image_node(const struct machine *machine, size_t index, json_object *name)
{
    if (plan_disk_overlays_claim(&machine->plan->disks[index]))
        return volume_base_node(machine, index, name);

    json_object *file = JOBJ({"driver", jstr("file")},
                             {"filename", jprintf("/dev/fdset/%zu", QEMU_FIRST_DISK_FD + index)});

    return JOBJ({"driver", jstr(machine->disk_is_qcow2[index] ? "qcow2" : "raw")},
                {"node-name", name}, {"read-only", jbool(true)}, {"file", file});
}

json_object *disk_backend_props(const struct machine *machine, size_t index)
{
    const struct plan_disk *disk = &machine->plan->disks[index];

    /* The format is never probed, because a guest can write any header to its disk. */
    if (disk->source != SOURCE_IMAGE)
        return JARR(disk_node(machine, index, "raw"));
    if (disk->read_only)
        return JARR(image_node(machine, index, jprintf(DISK_NODE_FORMAT, index)));

    json_object *overlay = disk_node(machine, index, "qcow2");
    jset(overlay, "backing", jprintf(IMAGE_NODE_FORMAT, index));
    return JARR(image_node(machine, index, jprintf(IMAGE_NODE_FORMAT, index)), overlay);
}

bool disks_are_hidden_from_bios(const struct plan *plan)
{
    return plan->kernel && plan_boots_with_bios(plan);
}

/* Disks take the ports or the units of their controller in the plan's order. */
static int place_on_bus(const struct plan *plan, size_t index)
{
    int place = 0;

    for (size_t i = 0; i < index; i++)
        place += plan->disks[i].bus == plan->disks[index].bus;
    return place;
}

/* A raw disk's queues are spread over all I/O threads. A disk from a container's image gets only
 * one thread, since each request to a qcow2 file takes the same lock. */
static void set_queues(json_object *props, const struct plan *plan, size_t index)
{
    int64_t threads = plan_io_threads(plan);

    jset(props, "num-queues", jint(MIN(plan_vcpus(plan), MAX_DISK_QUEUES)));
    if (threads == 1 || plan->disks[index].source == SOURCE_IMAGE) {
        jset(props, "iothread", jprintf(IO_THREAD_FORMAT, (int64_t)index % threads));
        return;
    }

    json_object *mapping = jensure_array(props, "iothread-vq-mapping");
    for (int64_t i = 0; i < threads; i++)
        jappend(mapping, JOBJ({"iothread", jprintf(IO_THREAD_FORMAT, i)}));
}

/* The logical sector keeps QEMU's 512 bytes on all storage, because a partition table counts in
 * it. A larger physical sector asks the guest for aligned writes, which storage with 4K sectors
 * can take without reading first. Older guests keep their size, since databases record it. */
static void set_sector_size(json_object *props, const struct plan *plan,
                            const struct plan_disk *disk)
{
    if (disk->options.physical_block_size)
        jset(props, "physical_block_size", jint(disk->options.physical_block_size));
    else if (!disk->is_cdrom && !machine_type_is_first(&plan->options))
        jset(props, "physical_block_size", jint(PHYSICAL_SECTOR_BYTES));
}

/* A guest that saw the error would corrupt or unmount its file system, so QEMU stops it until the
 * request succeeds. A write to a read-only disk can never succeed. */
static void set_error_policy(json_object *props, const struct plan_disk *disk)
{
    jset(props, "rerror", jstr("stop"));
    jset(props, "werror", jstr(disk->read_only ? "report" : "stop"));
}

json_object *disk_guest_props(const struct plan *plan, const struct plan_disk *disk,
                              const char *driver, json_object *bus, json_object *node)
{
    bool may_boot = disk->boot_order && !disks_are_hidden_from_bios(plan);
    json_object *props = JOBJ(
        {"driver", jstr(driver)}, {"bus", bus}, {"drive", node},
        {"serial", jprintf("%.*s", PLAN_MAX_SERIAL_LEN, text_or(disk->options.serial, disk->name))},
        {"bootindex", may_boot ? jint(disk->boot_order) : NULL});

    set_error_policy(props, disk);
    set_sector_size(props, plan, disk);
    return props;
}

json_object *disk_device_props(const struct plan *plan, size_t index, const char *port)
{
    const struct plan_disk *disk = &plan->disks[index];
    json_object *node = jprintf(DISK_NODE_FORMAT, index);

    if (disk->bus == BUS_SATA)
        return disk_guest_props(plan, disk, disk->is_cdrom ? "ide-cd" : "ide-hd",
                                jprintf("sata.%d", place_on_bus(plan, index)), node);

    if (disk->bus == BUS_SCSI) {
        json_object *unit = disk_guest_props(plan, disk, disk->is_cdrom ? "scsi-cd" : "scsi-hd",
                                             jstr("scsi.0"), node);
        jset(unit, "scsi-id", jint(0));
        jset(unit, "lun", jint(place_on_bus(plan, index)));
        return unit;
    }

    json_object *props = disk_guest_props(plan, disk, "virtio-blk-pci", jstr(port), node);
    set_queues(props, plan, index);
    return props;
}

json_object *sata_controller_props(void)
{
    json_object *props = onboard_device_props("ich9-ahci", SATA_CONTROLLER_SLOT);

    jset(props, "id", jstr("sata"));
    return props;
}

json_object *scsi_controller_props(const struct plan *plan, const char *port)
{
    return JOBJ({"driver", jstr("virtio-scsi-pci")}, {"id", jstr("scsi")}, {"bus", jstr(port)},
                {"num_queues", jint(MIN(plan_vcpus(plan), MAX_DISK_QUEUES))});
}

json_object *file_system_device_props(const struct plan *plan, size_t index, const char *port)
{
    return JOBJ({"driver", jstr("vhost-user-fs-pci")}, {"bus", jstr(port)},
                {"chardev", jprintf(FILE_SYSTEM_CHARDEV_FORMAT, index)},
                {"tag", jstr(plan->file_systems[index].tag)});
}

const char *disk_name_of_node(const struct plan *plan, const char *node)
{
    if (text_starts_with(node, FILTER_NODE_PREFIX))
        node += strlen(FILTER_NODE_PREFIX);
    if (text_starts_with(node, HOT_NODE_PREFIX) && strchr(node, '-'))
        return strchr(node, '-') + 1;

    for (size_t i = 0; i < plan->disk_count; i++) {
        CLEANUP(heap) char *name = xasprintf(DISK_NODE_FORMAT, i);

        if (text_equal(name, node))
            return plan->disks[i].name;
    }
    return NULL;
}
