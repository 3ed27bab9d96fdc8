#include "launcher/qemu/builder.h"

/* The root complex keeps the buses below this; the NUMA nodes share the rest evenly. */
enum {
    FIRST_NUMA_BUS = 96,
    BUS_COUNT = 256,
    FIRST_NUMA_CHASSIS = 200,
};

/* Ports are given by number, or QEMU would put a hub on the last one. */
static int next_usb_port(struct builder *builder)
{
    if (!builder->has_usb_controller)
        ADD(builder, "-device", "qemu-xhci,id=usb,bus=pcie.0,p2=15,p3=15,addr=0x%x",
            USB_CONTROLLER_SLOT);
    builder->has_usb_controller = true;
    return ++builder->usb_port;
}

static void add_usb_device(struct builder *builder, const char *id, const char *address)
{
    int port = next_usb_port(builder);
    char *device = NULL;
    long bus = strtol(address, &device, 10);

    ADD(builder, "-device", "usb-host,id=%s,bus=usb.0,port=%d,hostbus=%ld,hostaddr=%ld", id, port,
        bus, strtol(device + 1, NULL, 10));
}

static bool has_several_functions(const struct assigned_device *device)
{
    for (int number = 1; number < PCI_SLOT_FUNCTIONS; number++) {
        if (device->addresses[number])
            return true;
    }
    return false;
}

static void add_address(struct builder *builder, const struct assigned_device *device, int number,
                        const char *id, const char *port)
{
    const char *address = device->addresses[number];

    if (number > 0)
        id = arena_printf(&builder->arena, "%s_%d", id, number);

    if (device->bus == DEVICE_USB)
        add_usb_device(builder, id, address);
    else if (device->bus == DEVICE_MDEV)
        ADD(builder, "-device", "vfio-pci,id=%s,bus=%s,sysfsdev=/sys/bus/mdev/devices/%s", id, port,
            address);
    else
        ADD(builder, "-device", "vfio-pci,id=%s,bus=%s,host=%s,addr=0.%d%s", id, port, address,
            number, number == 0 && has_several_functions(device) ? ",multifunction=on" : "");
}

static void add_device(struct builder *builder, const char *kind, const char *port,
                       const struct assigned_device *device)
{
    const char *id =
        arena_printf(&builder->arena, "%s-%s", kind, builder_escape(builder, device->name));

    if (device->bus == DEVICE_EMULATED)
        ADD(builder, "-device", "bochs-display,id=%s,bus=%s,romfile=", id, port);
    for (int number = 0; number < MAX_USB_DEVICES; number++) {
        if (device->addresses[number])
            add_address(builder, device, number, id, port);
    }
}

/* A device's NUMA node is that of its bus. */
static void add_numa_buses(struct builder *builder)
{
    int count = builder->machine->locality.node_count;

    for (int node = 0; node < count; node++)
        ADD(builder, "-device", "pxb-pcie,id=numa%d,bus=pcie.0,addr=0x%x,bus_nr=%d,numa_node=%d",
            node, FIRST_NUMA_SLOT + node,
            FIRST_NUMA_BUS + (BUS_COUNT - FIRST_NUMA_BUS) / count * node, node);
}

static const char *add_numa_port(struct builder *builder, int node, size_t index)
{
    const char *id = arena_printf(&builder->arena, "numa%d-port%zu", node, index);

    ADD(builder, "-device", "pcie-root-port,id=%s,bus=numa%d,chassis=%zu,addr=0x%zx,hotplug=off",
        id, node, FIRST_NUMA_CHASSIS + index, index);
    return id;
}

void qemu_add_devices(struct builder *builder)
{
    const struct machine *machine = builder->machine;
    const struct assigned_device *gpus = machine->devices.devices;
    size_t gpu_count = builder->plan->gpu_count;
    size_t root_port_count = 0;

    if (builder->plan->options.os == OS_WINDOWS) {
        int port = next_usb_port(builder);
        ADD(builder, "-device", "usb-tablet,bus=usb.0,port=%d", port);
    }
    for (size_t i = gpu_count; i < machine->devices.len; i++)
        add_device(builder, "device", builder_add_port(builder, HOST_DEVICE_SLOT, i - gpu_count),
                   &machine->devices.devices[i]);

    add_numa_buses(builder);
    for (size_t i = 0; i < gpu_count; i++) {
        int node = locality_node_of(&machine->locality, &gpus[i]);
        const char *port = node < 0 ? builder_add_port(builder, GPU_SLOT, root_port_count++)
                                    : add_numa_port(builder, node, i);
        add_device(builder, "gpu", port, &gpus[i]);
    }
}
