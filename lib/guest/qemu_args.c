#include "guest/qemu_args.h"

#include <inttypes.h>

#include "base/buffer.h"

#define ADD(args, flag, ...) add_option(args, flag, xasprintf(__VA_ARGS__))

/* Each list has its own PCI slots, of eight ports each, so adding to one moves nothing else. */
enum {
    PORTS_PER_SLOT = 8,
    NIC_SLOT = 0x02,
    DISK_SLOT = 0x04,
    GPU_SLOT = 0x08,
    HOST_DEVICE_SLOT = 0x10,
    USB_CONTROLLER_SLOT = 0x14,
    PANIC_SLOT = 0x15,
};

enum {
    DISK_SERIAL_LEN = 20
};

struct builder {
    const struct machine *machine;
    struct string_list *args;
    struct arena arena;
    bool has_usb_controller;
};

/* Consumes `value`. */
static void add_option(struct string_list *args, const char *flag, char *value)
{
    string_list_add(args, flag);
    string_list_adopt(args, value);
}

/* Inside an option, a comma is written twice. */
static const char *escaped(struct builder *builder, const char *text)
{
    CLEANUP(buffer) struct buffer result = {0};

    for (; *text; text++) {
        buffer_append(&result, text, 1);
        if (*text == ',')
            buffer_append(&result, text, 1);
    }
    return arena_strdup(&builder->arena, buffer_text(&result));
}

/* Returns the id of the new port. */
static const char *add_port(struct builder *builder, int first_slot, size_t index)
{
    int number = first_slot * PORTS_PER_SLOT + (int)index;
    int function = number % PORTS_PER_SLOT;
    const char *id = arena_printf(&builder->arena, "port%d", number);

    ADD(builder->args, "-device", "pcie-root-port,id=%s,chassis=%d,addr=0x%x.%d%s", id, number,
        number / PORTS_PER_SLOT, function, function == 0 ? ",multifunction=on" : "");
    return id;
}

static void add_platform(struct builder *builder)
{
    const struct plan *plan = builder->machine->plan;
    struct string_list *args = builder->args;
    bool is_arm = plan->architecture == ARCHITECTURE_ARM64;

    string_list_add(args, is_arm ? "qemu-system-aarch64" : "qemu-system-x86_64");
    ADD(args, "-name", "guest=%s", escaped(builder, plan->name));
    ADD(args, "-uuid", "%s", plan->uid);
    ADD(args, "-machine", "%s", is_arm ? "virt,gic-version=max" : "q35");
    ADD(args, "-accel", "%s", plan->emulation ? "tcg,tb-size=64" : "kvm");
    ADD(args, "-cpu", "%s", plan->emulation ? "max" : "host");
    ADD(args, "-smp", "sockets=%" PRId64 ",cores=%" PRId64 ",threads=1", plan->sockets,
        plan->cores_per_socket);
    ADD(args, "-m", "%" PRId64 "M", plan->memory_mib);
    string_list_add(args, "-nodefaults");
    string_list_add(args, "-no-user-config");

    /* Arm has no BIOS. On x86, some boot loaders reset in a loop without a screen. */
    if (is_arm)
        ADD(args, "-bios", "/usr/share/qemu-efi-aarch64/QEMU_EFI.fd");
    else
        ADD(args, "-device", "VGA,addr=0x1");
    ADD(args, "-device", "pvpanic-pci,addr=0x%x", PANIC_SLOT);
}

static void add_control(struct builder *builder)
{
    struct string_list *args = builder->args;

    ADD(args, "-sandbox",
        "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny");
    ADD(args, "-display", "none");
    ADD(args, "-chardev", "stdio,id=console,signal=off");
    ADD(args, "-serial", "chardev:console");
    ADD(args, "-chardev", "socket,id=qmp,fd=%d", QEMU_QMP_FD);
    ADD(args, "-mon", "chardev=qmp,mode=control");
    string_list_add(args, "-S");
}

static void add_kernel(struct builder *builder)
{
    const struct plan_kernel *kernel = builder->machine->plan->kernel;

    if (!kernel)
        return;
    ADD(builder->args, "-kernel", KERNEL_PATH);
    if (builder->machine->has_initrd)
        ADD(builder->args, "-initrd", INITRD_PATH);
    ADD(builder->args, "-append", "%s", kernel->cmdline);
}

/* The image is never written: a writable disk is an overlay on it. */
static void add_image_nodes(struct builder *builder, size_t index)
{
    bool read_only = builder->machine->plan->disks[index].read_only;
    const char *format = builder->machine->disk_is_qcow2[index] ? "qcow2" : "raw";
    size_t fd = QEMU_FIRST_DISK_FD + index;

    ADD(builder->args, "-add-fd", "fd=%zu,set=%zu", fd, fd);
    ADD(builder->args, "-blockdev",
        "node-name=%s%zu,driver=%s,read-only=on,file.driver=file,file.filename=/dev/fdset/%zu",
        read_only ? "disk" : "image", index, format, fd);
    if (!read_only)
        ADD(builder->args, "-blockdev",
            "node-name=disk%zu,driver=qcow2,backing=image%zu,file.driver=file,"
            "file.filename=" OVERLAY_PATH_FORMAT,
            index, index, index);
}

static void add_disk(struct builder *builder, size_t index)
{
    const struct plan_disk *disk = &builder->machine->plan->disks[index];
    const char *serial = arena_printf(&builder->arena, "%.*s", DISK_SERIAL_LEN, disk->name);
    const char *boot = "";

    if (disk->cloud_init) {
        ADD(builder->args, "-blockdev",
            "node-name=disk%zu,driver=raw,read-only=on,file.driver=file,"
            "file.filename=" CLOUD_INIT_PATH,
            index);
    } else {
        add_image_nodes(builder, index);
        boot = arena_printf(&builder->arena, ",bootindex=%zu", index + 1);
    }

    const char *port = add_port(builder, DISK_SLOT, index);
    ADD(builder->args, "-device", "virtio-blk-pci,bus=%s,drive=disk%zu,serial=%s%s", port, index,
        escaped(builder, serial), boot);
}

static void add_nic(struct builder *builder, size_t index)
{
    const struct machine_nic *nic = &builder->machine->nics[index];
    const char *port = add_port(builder, NIC_SLOT, index);

    ADD(builder->args, "-netdev", "tap,id=net%zu,fd=%zu", index, QEMU_FIRST_TAP_FD + index);
    ADD(builder->args, "-device",
        "virtio-net-pci,bus=%s,netdev=net%zu,mac=%s,host_mtu=%d,romfile=", port, index,
        mac_format(nic->mac).text, nic->mtu);
}

static void add_usb_device(struct builder *builder, const char *id, const char *address)
{
    char *device = NULL;
    long bus = strtol(address, &device, 10);

    if (!builder->has_usb_controller)
        ADD(builder->args, "-device", "qemu-xhci,id=usb,p2=15,p3=15,addr=0x%x",
            USB_CONTROLLER_SLOT);
    builder->has_usb_controller = true;
    ADD(builder->args, "-device", "usb-host,id=%s,bus=usb.0,hostbus=%ld,hostaddr=%ld", id, bus,
        strtol(device + 1, NULL, 10));
}

static void add_device(struct builder *builder, const char *kind, int first_slot, size_t index,
                       const struct assigned_device *device)
{
    const char *id = arena_printf(&builder->arena, "%s-%s", kind, escaped(builder, device->name));

    /* Also for USB: a slot is found only if it has a function 0. */
    const char *port = add_port(builder, first_slot, index);

    switch (device->bus) {
    case DEVICE_EMULATED:
        ADD(builder->args, "-device", "bochs-display,id=%s,bus=%s,romfile=", id, port);
        break;
    case DEVICE_PCI:
        ADD(builder->args, "-device", "vfio-pci,id=%s,bus=%s,host=%s", id, port, device->address);
        break;
    case DEVICE_MDEV:
        ADD(builder->args, "-device", "vfio-pci,id=%s,bus=%s,sysfsdev=/sys/bus/mdev/devices/%s", id,
            port, device->address);
        break;
    case DEVICE_USB:
        add_usb_device(builder, id, device->address);
        break;
    }
}

void qemu_args_build(const struct machine *machine, struct string_list *args)
{
    const struct plan *plan = machine->plan;
    struct builder builder = {.machine = machine, .args = args};

    add_platform(&builder);
    add_control(&builder);
    add_kernel(&builder);
    for (size_t i = 0; i < plan->interface_count; i++)
        add_nic(&builder, i);
    for (size_t i = 0; i < plan->disk_count; i++)
        add_disk(&builder, i);
    for (size_t i = 0; i < plan->gpu_count; i++)
        add_device(&builder, "gpu", GPU_SLOT, i, &machine->devices.gpus[i]);
    for (size_t i = 0; i < plan->host_device_count; i++)
        add_device(&builder, "device", HOST_DEVICE_SLOT, i, &machine->devices.host_devices[i]);
    arena_cleanup(&builder.arena);
}
