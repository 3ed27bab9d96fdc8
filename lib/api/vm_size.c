#include "api/vm_size.h"

#include <inttypes.h>

#include "base/quantity.h"

#define MIN_RAM (16 * MIB)
#define MAX_RAM (16384 * GIB)

/* What q35 takes without an emulated IOMMU. */
enum {
    MAX_VCPUS = 255
};

static int64_t value_or(struct optional optional, int64_t fallback)
{
    return optional.set ? optional.value : fallback;
}

static bool has_topology(const struct vm *vm)
{
    return vm->cpu.sockets.set || vm->cpu.cores_per_socket.set;
}

struct vm_topology vm_topology(const struct vm *vm)
{
    if (has_topology(vm))
        return (struct vm_topology){value_or(vm->cpu.sockets, 1),
                                    value_or(vm->cpu.cores_per_socket, 1)};

    int64_t milli = value_or(vm->limits.cpu_milli, value_or(vm->requests.cpu_milli, 1000));
    return (struct vm_topology){1, value_or(vm->cpu.vcpus, (milli + 999) / 1000)};
}

int64_t vm_ram_mib(const struct vm *vm)
{
    int64_t from_resources = value_or(vm->requests.memory, value_or(vm->limits.memory, GIB));

    return (value_or(vm->memory_size, from_resources) + MIB - 1) / MIB;
}

static bool check_count(struct optional count, const char *path, struct faults *faults)
{
    if (!count.set || (count.value >= 1 && count.value <= MAX_VCPUS))
        return true;
    if (count.value < 1)
        faults_add(faults, path, "must be at least 1");
    else
        faults_add(faults, path, "must be at most %d", MAX_VCPUS);
    return false;
}

static void check_cpu_amount(struct optional milli, const char *path, struct faults *faults)
{
    if (milli.set && (milli.value <= 0 || milli.value > MAX_VCPUS * INT64_C(1000)))
        faults_add(faults, path, "must be above 0 and at most %d", MAX_VCPUS);
}

static void validate_cpu(const struct vm *vm, struct faults *faults)
{
    const struct vm_cpu *cpu = &vm->cpu;
    bool sockets_valid = check_count(cpu->sockets, "spec.instance.cpu.sockets", faults);
    bool cores_valid =
        check_count(cpu->cores_per_socket, "spec.instance.cpu.coresPerSocket", faults);

    check_count(cpu->vcpus, "spec.instance.cpu.vcpus", faults);
    check_cpu_amount(vm->requests.cpu_milli, "spec.resources.requests.cpu", faults);
    check_cpu_amount(vm->limits.cpu_milli, "spec.resources.limits.cpu", faults);

    if (sockets_valid && cores_valid &&
        value_or(cpu->sockets, 1) * value_or(cpu->cores_per_socket, 1) > MAX_VCPUS)
        faults_add(faults, "spec.instance.cpu", "sockets times coresPerSocket must be at most %d",
                   MAX_VCPUS);
    if (cpu->vcpus.set && has_topology(vm))
        faults_add(faults, "spec.instance.cpu.vcpus",
                   "cannot be set together with sockets or coresPerSocket");
    if (cpu->vcpus.set && vm->requests.cpu_milli.set)
        faults_add(faults, "spec.instance.cpu.vcpus",
                   "cannot be set together with spec.resources.requests.cpu");
    if (cpu->ratio_milli.set && vm->requests.cpu_milli.set)
        faults_add(faults, "spec.instance.cpu.allocationRatio",
                   "cannot be set together with spec.resources.requests.cpu");
    if (cpu->ratio_milli.set && cpu->ratio_milli.value < 1000)
        faults_add(faults, "spec.instance.cpu.allocationRatio", "must be at least 1");
    if (vm->limits.cpu_milli.set && vm->requests.cpu_milli.value > vm->limits.cpu_milli.value)
        faults_add(faults, "spec.resources.limits.cpu", "must not be below the request");
}

static void check_memory_amount(struct optional bytes, const char *path, struct faults *faults)
{
    if (bytes.set && (bytes.value < MIN_RAM || bytes.value > MAX_RAM))
        faults_add(faults, path, "must be from 16Mi to 16Ti, not %" PRId64 " bytes", bytes.value);
}

static void validate_memory(const struct vm *vm, struct faults *faults)
{
    const struct optional request = vm->requests.memory;
    const struct optional limit = vm->limits.memory;
    const int64_t size = vm->memory_size.value;

    check_memory_amount(vm->memory_size, "spec.instance.memory.size", faults);
    check_memory_amount(request, "spec.resources.requests.memory", faults);
    check_memory_amount(limit, "spec.resources.limits.memory", faults);

    if (request.set && request.value < size && vm->gpu_count + vm->host_device_count > 0)
        faults_add(faults, "spec.resources.requests.memory",
                   "must not be below memory.size (%s): passthrough pins all guest RAM",
                   quantity_format(quantity_from_bytes(size)).text);
    if (limit.set && limit.value < MAX(size, request.value))
        faults_add(faults, "spec.resources.limits.memory",
                   "must not be below memory.size or the request");
}

void vm_validate_size(const struct vm *vm, struct faults *faults)
{
    validate_cpu(vm, faults);
    validate_memory(vm, faults);
}
