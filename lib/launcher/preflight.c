#include "launcher/preflight.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <sys/resource.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/file.h"
#include "base/log.h"
#include "base/quantity.h"
#include "device/window.h"
#include "launcher/capabilities.h"
#include "launcher/common/timeout.h"

/* VFIO also pins the firmware and the screen's memory. */
#define PINNED_BESIDE_RAM ((uint64_t)64 * MIB)

/* The 64-bit PCI window of QEMU's arm64 machine, which cannot be resized. */
#define ARM_WINDOW ((uint64_t)512 * GIB)

enum {
    EMULATED_ADDRESS_BITS = 40
};

int preflight_kvm(const struct machine *machine, struct error *err)
{
    if (machine->plan->emulation)
        return 0;

    CLEANUP(heap) char *path = machine_path(machine, "/dev/kvm");
    CLEANUP(fd) int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return error_from_errno(err, "the node needs virtualisation turned on and the kvm module "
                                     "loaded; cannot open /dev/kvm");
    return 0;
}

static bool pins_memory(const struct machine *machine)
{
    for (size_t i = 0; i < machine->devices.len; i++) {
        enum device_bus bus = machine->devices.devices[i].bus;
        if (bus == DEVICE_PCI || bus == DEVICE_MDEV)
            return true;
    }
    return false;
}

int preflight_memory_lock(const struct machine *machine, struct error *err)
{
    uint64_t needed = (uint64_t)machine->plan->memory_mib * MIB + PINNED_BESIDE_RAM;
    struct rlimit limit = {0};

    if (!pins_memory(machine) || capability_is_effective(CAP_IPC_LOCK))
        return 0;

    getrlimit(RLIMIT_MEMLOCK, &limit);
    limit.rlim_cur = limit.rlim_max;
    if (setrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_max >= needed)
        return 0;
    return error_set(err, -ENOMEM,
                     "passthrough pins %s of memory, and the pod may lock %s. Something has taken "
                     "away its capability IPC_LOCK, or runs it as a user other than root",
                     quantity_format(quantity_from_bytes((int64_t)needed)).text,
                     quantity_format(quantity_from_bytes((int64_t)limit.rlim_max)).text);
}

/* Returns the CPU's physical address width, or 0 if it is not known. */
static int host_address_bits(void)
{
#ifdef __x86_64__
    unsigned sizes = 0;
    unsigned unused = 0;

    if (__get_cpuid(0x80000008, &sizes, &unused, &unused, &unused))
        return (int)(sizes & 0xff);
#endif
    return 0;
}

int preflight_address_bits(const struct machine *machine, struct error *err)
{
    const struct plan *plan = machine->plan;
    int needed = window_address_bits(machine->window, (uint64_t)plan->memory_mib * MIB);
    int available = plan->emulation ? EMULATED_ADDRESS_BITS : host_address_bits();

    if (plan->options.architecture == ARCHITECTURE_ARM64 && machine->window > ARM_WINDOW)
        return error_set(err, -ERANGE,
                         "the devices' BARs need %" PRIu64
                         "Gi of addresses, and an arm64 guest has "
                         "512Gi; give it fewer GPUs",
                         machine->window / GIB);
    if (plan->options.architecture == ARCHITECTURE_ARM64 || !machine->window || !available ||
        needed <= available)
        return 0;
    return error_set(err, -ERANGE,
                     "the guest's RAM and %" PRIu64
                     "Gi for its devices' BARs need %d address bits, "
                     "and the CPU has %d; give it fewer GPUs, or turn off resizable BARs",
                     machine->window / GIB, needed, available);
}

/* Returns 0 or a negative errno. The kernel lets only one process open a VFIO group at a time. */
static int try_group(const char *path)
{
    CLEANUP(fd) int fd = open(path, O_RDWR | O_CLOEXEC);

    return fd < 0 ? -errno : 0;
}

static int await_group(const struct machine *machine, const struct assigned_device *device,
                       struct timeout timeout, struct error *err)
{
    CLEANUP(heap) char *path = machine_path(machine, "/dev/vfio/%s", device->group);
    int r = try_group(path);

    if (r == -EBUSY)
        LOG(WARN, "waiting for a device that is still in use", {"address", device->addresses[0]});
    while (r == -EBUSY && timeout_wait(timeout))
        r = try_group(path);

    if (r == -EBUSY)
        return error_set(err, r,
                         "device \"%s\": another process still has %s open. Was a pod deleted by "
                         "force, or does another VM have a part of IOMMU group %s?",
                         device->name, device->addresses[0], device->group);
    errno = -r;
    return r == 0 ? 0
                  : error_from_errno(err, "device \"%s\": the device plugin must give %s for %s",
                                     device->name, path, device->addresses[0]);
}

int preflight_groups_free(const struct machine *machine, int64_t timeout_ms, struct error *err)
{
    struct timeout timeout = timeout_after(timeout_ms);
    int r = 0;

    for (size_t i = 0; i < machine->devices.len && r == 0; i++) {
        if (machine->devices.devices[i].group)
            r = await_group(machine, &machine->devices.devices[i], timeout, err);
    }
    return r;
}
