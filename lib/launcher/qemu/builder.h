/* What the parts of QEMU's command line share. Pure, and private to the qemu_ files. */
#pragma once

#include "launcher/common/machine.h"

/* Each list has its own PCI slots, of eight ports each, so adding to one changes no other's slot.
 * The firmware numbers buses in this order, so the GPUs come last. */
enum {
    NIC_SLOT = 0x02,
    DISK_SLOT = 0x04,
    FILE_SYSTEM_SLOT = 0x06,
    HOST_DEVICE_SLOT = 0x08,
    GPU_SLOT = 0x10,
    USB_CONTROLLER_SLOT = 0x14,
    PANIC_SLOT = 0x15,
    RANDOM_SLOT = 0x16,
    SATA_CONTROLLER_SLOT = 0x03,
    FIRST_NUMA_SLOT = 0x17,
};

struct builder {
    const struct machine *machine;
    const struct plan *plan;
    struct string_list *args;
    struct arena arena;
    const char *root; /* The machine's, escaped. */
    bool has_usb_controller;
    int usb_port;
};

#define ADD(builder, flag, ...) builder_add(builder, flag, xasprintf(__VA_ARGS__))

/* Consumes `value`. */
void builder_add(struct builder *builder, const char *flag, char *value);

/* `text` as it must stand inside an option. The builder owns the result. */
const char *builder_escape(struct builder *builder, const char *text);

/* Adds a root port and returns its id. */
const char *builder_add_port(struct builder *builder, int first_slot, size_t index);

void qemu_add_storage(struct builder *builder);
void qemu_add_network(struct builder *builder);
void qemu_add_devices(struct builder *builder);
