#include "launcher/qemu/args.h"

#include <inttypes.h>

#include "base/quantity.h"
#include "launcher/qemu/builder.h"

#define HYPER_V_HINTS                                                                            \
    ",hv-relaxed,hv-vapic,hv-spinlocks=0x1fff,hv-vpindex,hv-runtime,hv-time,hv-synic,hv-stimer," \
    "hv-reset,hv-frequencies,hv-tlbflush,hv-ipi"

static bool is_arm(const struct builder *builder)
{
    return builder->plan->options.architecture == ARCHITECTURE_ARM64;
}

/* One socket across several NUMA nodes is a machine that Linux does not believe in. */
static int64_t count_sockets(const struct builder *builder)
{
    const struct locality *locality = &builder->machine->locality;

    for (int i = 1; i < locality->node_count; i++) {
        if (locality->nodes[i].vcpu_count != locality->nodes[0].vcpu_count)
            return builder->plan->sockets;
    }
    return builder->plan->sockets == 1 ? MAX(locality->node_count, 1) : builder->plan->sockets;
}

static void add_cpus(struct builder *builder)
{
    const struct plan *plan = builder->plan;
    int64_t sockets = count_sockets(builder);

    ADD(builder, "-accel", "%s", plan->emulation ? "tcg,tb-size=64" : "kvm");
    if (plan->emulation)
        ADD(builder, "-cpu", "max");
    else if (is_arm(builder))
        ADD(builder, "-cpu", "host");
    else
        ADD(builder, "-cpu", "host,host-phys-bits=on%s",
            plan->options.os == OS_WINDOWS ? HYPER_V_HINTS : "");
    ADD(builder, "-smp", "sockets=%" PRId64 ",cores=%" PRId64 ",threads=1", sockets,
        plan_vcpus(plan) / sockets);
}

/* `host_node` may be -1. virtiofsd works on the guest's memory, so that must be shared. */
static void add_memory_backend(struct builder *builder, int index, int64_t mib, int host_node)
{
    const struct plan *plan = builder->plan;
    struct arena *arena = &builder->arena;
    bool is_file = plan->hugepage_mib || plan->file_system_count > 0;
    const char *pages =
        arena_printf(arena, ",hugetlb=on,hugetlbsize=%" PRId64 "M,prealloc=on", plan->hugepage_mib);
    const char *place = arena_printf(arena, ",host-nodes=%d,policy=preferred", host_node);

    ADD(builder, "-object", "memory-backend-%s,id=ram%d,size=%" PRId64 "M%s%s",
        is_file ? "memfd,share=on" : "ram", index, mib, plan->hugepage_mib ? pages : "",
        host_node >= 0 ? place : "");
}

static void add_memory(struct builder *builder)
{
    const struct locality *locality = &builder->machine->locality;
    const struct plan *plan = builder->plan;

    ADD(builder, "-m", "%" PRId64 "M", plan->memory_mib);
    for (int i = 0; i < locality->node_count; i++) {
        const struct guest_node *node = &locality->nodes[i];

        add_memory_backend(builder, i, node->memory_mib, node->host_node);
        ADD(builder, "-numa", "node,nodeid=%d,cpus=%d-%d,memdev=ram%d", i, node->first_vcpu,
            node->first_vcpu + node->vcpu_count - 1, i);
    }
    if (locality->node_count == 0 && (plan->hugepage_mib || plan->file_system_count > 0)) {
        add_memory_backend(builder, 0, plan->memory_mib, -1);
        ADD(builder, "-machine", "memory-backend=ram0");
    }
}

static void add_firmware(struct builder *builder)
{
    uint64_t window = builder->machine->window;
    bool is_uefi = builder->plan->options.firmware == FIRMWARE_UEFI;

    if (is_arm(builder)) {
        ADD(builder, "-bios", "/usr/share/qemu-efi-aarch64/QEMU_EFI.fd");
        return;
    }
    if (is_uefi) {
        ADD(builder, "-drive", "if=pflash,format=raw,readonly=on,file=" OVMF_CODE_PATH);
        ADD(builder, "-drive", "if=pflash,format=raw,file=%s" UEFI_VARIABLES_PATH, builder->root);
    }
    if (window)
        ADD(builder, "-global", "q35-pcihost.pci-hole64-size=%" PRIu64 "G", window / GIB);
    if (window && is_uefi)
        ADD(builder, "-fw_cfg", "name=opt/ovmf/X-PciMmio64Mb,string=%" PRIu64, window / MIB);
}

static void add_platform(struct builder *builder)
{
    const struct plan *plan = builder->plan;

    string_list_add(builder->args, is_arm(builder) ? "qemu-system-aarch64" : "qemu-system-x86_64");
    ADD(builder, "-name", "guest=%s", builder_escape(builder, plan->name));
    ADD(builder, "-uuid", "%s", plan->uid);
    ADD(builder, "-machine", "%s", is_arm(builder) ? "virt,gic-version=max" : "q35");
    string_list_add(builder->args, "-nodefaults");
    string_list_add(builder->args, "-no-user-config");
    add_cpus(builder);
    add_memory(builder);
    add_firmware(builder);

    /* Some boot loaders reset in a loop without a screen. */
    if (!is_arm(builder))
        ADD(builder, "-device", "VGA,addr=0x1");
    if (plan->options.os == OS_WINDOWS)
        ADD(builder, "-rtc", "base=localtime%s", is_arm(builder) ? "" : ",driftfix=slew");
    ADD(builder, "-device", "pvpanic-pci,addr=0x%x", PANIC_SLOT);
    ADD(builder, "-device", "virtio-rng-pci,addr=0x%x", RANDOM_SLOT);
}

/* Only sockets in the pod's own folder: nothing here may be reached over its network. */
static void add_control(struct builder *builder)
{
    ADD(builder, "-sandbox",
        "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny");
    ADD(builder, "-display", "none");
    ADD(builder, "-vnc", "unix:%s" VNC_SOCKET_PATH, builder->root);
    ADD(builder, "-chardev", "stdio,id=console,signal=off");
    ADD(builder, "-serial", "chardev:console");
    ADD(builder, "-chardev", "socket,id=qmp,fd=%d", QEMU_QMP_FD);
    ADD(builder, "-mon", "chardev=qmp,mode=control");
    ADD(builder, "-qmp", "unix:%s" MONITOR_SOCKET_PATH ",server=on,wait=off", builder->root);
    string_list_add(builder->args, "-S");
}

static void add_kernel(struct builder *builder)
{
    const struct kernel_options *kernel = builder->plan->kernel;

    if (!kernel)
        return;
    builder_add(builder, "-kernel", machine_path(builder->machine, KERNEL_PATH));
    if (builder->machine->has_initrd)
        builder_add(builder, "-initrd", machine_path(builder->machine, INITRD_PATH));
    ADD(builder, "-append", "%s", kernel->cmdline);
}

void qemu_args_build(const struct machine *machine, struct string_list *args)
{
    struct builder builder = {.machine = machine, .plan = machine->plan, .args = args};

    builder.root = builder_escape(&builder, machine->root);
    add_platform(&builder);
    add_control(&builder);
    add_kernel(&builder);
    qemu_add_network(&builder);
    qemu_add_storage(&builder);
    qemu_add_devices(&builder);
    arena_cleanup(&builder.arena);
}
