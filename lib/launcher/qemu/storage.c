#include <inttypes.h>

#include "base/text.h"
#include "launcher/qemu/builder.h"

/* The image is never written: a writable disk is an overlay on it. */
static void add_image_nodes(struct builder *builder, size_t index)
{
    bool read_only = builder->plan->disks[index].read_only;
    const char *format = builder->machine->disk_is_qcow2[index] ? "qcow2" : "raw";
    size_t fd = QEMU_FIRST_DISK_FD + index;

    ADD(builder, "-add-fd", "fd=%zu,set=%zu", fd, fd);
    ADD(builder, "-blockdev",
        "node-name=%s%zu,driver=%s,read-only=on,file.driver=file,file.filename=/dev/fdset/%zu",
        read_only ? "disk" : "image", index, format, fd);
    if (!read_only)
        ADD(builder, "-blockdev",
            "node-name=disk%zu,driver=qcow2,discard=unmap,backing=image%zu,file.driver=file,"
            "file.filename=%s" SCRATCH_DISK_FORMAT,
            index, index, builder->root, index);
}

/* Always raw: a guest can write any header that it likes. */
static void add_raw_node(struct builder *builder, size_t index)
{
    const struct plan_disk *disk = &builder->plan->disks[index];
    const char *path = NULL;

    if (disk->source == SOURCE_VOLUME_BLOCK)
        path = arena_printf(&builder->arena, DISK_DEVICE_FORMAT, index);
    else if (disk->source == SOURCE_VOLUME_FILE)
        path = arena_printf(&builder->arena, VOLUME_FILE_FORMAT, index);
    else
        path = arena_printf(&builder->arena, SCRATCH_DISK_FORMAT, index);

    ADD(builder, "-blockdev", "node-name=disk%zu,driver=raw,%s,file.driver=%s,file.filename=%s%s",
        index, disk->read_only ? "read-only=on" : "discard=unmap",
        disk->source == SOURCE_VOLUME_BLOCK ? "host_device" : "file", builder->root, path);
}

static void add_disk(struct builder *builder, size_t index, int *sata_port)
{
    const struct plan_disk *disk = &builder->plan->disks[index];
    struct arena *arena = &builder->arena;
    const char *serial =
        arena_printf(arena, "%.*s", PLAN_MAX_SERIAL_LEN, text_or(disk->options.serial, disk->name));
    const char *boot = arena_printf(arena, ",bootindex=%" PRId64, disk->boot_order);

    if (disk->source == SOURCE_IMAGE)
        add_image_nodes(builder, index);
    else
        add_raw_node(builder, index);

    /* Also for SATA: a slot is found only if it has a function 0. */
    const char *device =
        arena_printf(arena, "virtio-blk-pci,bus=%s", builder_add_port(builder, DISK_SLOT, index));
    if (disk->bus == BUS_SATA) {
        if (*sata_port == 0)
            ADD(builder, "-device", "ich9-ahci,id=sata,addr=0x%x", SATA_CONTROLLER_SLOT);
        device =
            arena_printf(arena, "ide-%s,bus=sata.%d", disk->is_cdrom ? "cd" : "hd", (*sata_port)++);
    }
    ADD(builder, "-device", "%s,drive=disk%zu,serial=%s%s", device, index,
        builder_escape(builder, serial), disk->boot_order ? boot : "");
}

static void add_file_system(struct builder *builder, size_t index)
{
    const char *port = builder_add_port(builder, FILE_SYSTEM_SLOT, index);

    ADD(builder, "-chardev", "socket,id=fs%zu,path=%s" FILE_SYSTEM_SOCKET_FORMAT, index,
        builder->root, index);
    ADD(builder, "-device", "vhost-user-fs-pci,bus=%s,chardev=fs%zu,tag=%s", port, index,
        builder_escape(builder, builder->plan->file_systems[index].tag));
}

void qemu_add_storage(struct builder *builder)
{
    int sata_port = 0;

    for (size_t i = 0; i < builder->plan->disk_count; i++)
        add_disk(builder, i, &sata_port);
    for (size_t i = 0; i < builder->plan->file_system_count; i++)
        add_file_system(builder, i);
}
