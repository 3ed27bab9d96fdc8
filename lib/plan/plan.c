#include "plan/plan.h"

const char *const architecture_names[] = {"amd64", "arm64", NULL};
static const char *const binding_names[] = {"bridge", "masquerade", NULL};

static const struct field kernel_fields[] = {
    {FIELD("cmdline", STRING, struct plan_kernel, cmdline), .required = true},
    {0},
};

const struct field plan_cloud_init_fields[] = {
    {FIELD("userData", STRING, struct plan_cloud_init, user_data)},
    {FIELD("networkData", STRING, struct plan_cloud_init, network_data)},
    {0},
};

static const struct field disk_fields[] = {
    {FIELD("name", STRING, struct plan_disk, name), .required = true},
    {FIELD("readOnly", BOOL, struct plan_disk, read_only)},
    {POINTER_FIELD("cloudInit", struct plan_disk, cloud_init, plan_cloud_init_fields)},
    {0},
};

static const struct field interface_fields[] = {
    {FIELD("name", STRING, struct plan_interface, name), .required = true},
    {FIELD("link", STRING, struct plan_interface, link), .required = true},
    {FIELD("binding", ENUM, struct plan_interface, binding), .names = binding_names},
    {FIELD("mac", STRING, struct plan_interface, mac)},
    {FIELD("cidr", STRING, struct plan_interface, cidr)},
    {0},
};

static const struct field device_fields[] = {
    {FIELD("name", STRING, struct plan_device, name), .required = true},
    {FIELD("resource", STRING, struct plan_device, resource), .required = true},
    {FIELD("variable", STRING, struct plan_device, variable)},
    {FIELD("emulated", BOOL, struct plan_device, emulated)},
    {0},
};

static const struct field plan_fields[] = {
    {FIELD("version", INT, struct plan, version), .required = true},
    {FIELD("name", STRING, struct plan, name), .required = true},
    {FIELD("uid", STRING, struct plan, uid), .required = true},
    {FIELD("architecture", ENUM, struct plan, architecture), .names = architecture_names},
    {FIELD("emulation", BOOL, struct plan, emulation)},
    {FIELD("sockets", INT, struct plan, sockets), .required = true},
    {FIELD("coresPerSocket", INT, struct plan, cores_per_socket), .required = true},
    {FIELD("memoryMiB", INT, struct plan, memory_mib), .required = true},
    {FIELD("graceSeconds", INT, struct plan, grace_seconds), .required = true},
    {POINTER_FIELD("kernel", struct plan, kernel, kernel_fields)},
    {LIST_FIELD("disks", struct plan, disks, disk_count, disk_fields)},
    {LIST_FIELD("interfaces", struct plan, interfaces, interface_count, interface_fields)},
    {LIST_FIELD("gpus", struct plan, gpus, gpu_count, device_fields)},
    {LIST_FIELD("hostDevices", struct plan, host_devices, host_device_count, device_fields)},
    {0},
};

json_object *plan_encode(const struct plan *plan)
{
    return fields_encode(plan_fields, plan);
}

static int check_ranges(const struct plan *plan, struct error *err)
{
    const struct {
        const char *key;
        int64_t value;
        int64_t min;
        int64_t max;
    } ranges[] = {
        {"version", plan->version, 1, PLAN_VERSION},
        {"sockets", plan->sockets, 1, INT16_MAX},
        {"coresPerSocket", plan->cores_per_socket, 1, INT16_MAX},
        {"memoryMiB", plan->memory_mib, 1, INT32_MAX},
        {"graceSeconds", plan->grace_seconds, 0, INT32_MAX},
        {"disks", (int64_t)plan->disk_count, 0, PLAN_MAX_DISKS},
        {"interfaces", (int64_t)plan->interface_count, 0, PLAN_MAX_INTERFACES},
        {"gpus", (int64_t)plan->gpu_count, 0, PLAN_MAX_GPUS},
        {"hostDevices", (int64_t)plan->host_device_count, 0, PLAN_MAX_HOST_DEVICES},
    };

    for (size_t i = 0; i < ARRAY_LEN(ranges); i++) {
        if (ranges[i].value >= ranges[i].min && ranges[i].value <= ranges[i].max)
            continue;
        error_fill(err, -ERANGE, "this launcher takes %lld to %lld, not %lld",
                   (long long)ranges[i].min, (long long)ranges[i].max, (long long)ranges[i].value);
        return error_under(err, "%s", ranges[i].key);
    }
    return 0;
}

int plan_decode(const char *text, size_t len, struct plan *plan, struct arena *arena,
                struct error *err)
{
    CLEANUP(json) json_object *json = NULL;

    if (json_parse(text, len, &json, err) < 0 ||
        fields_decode(json, plan_fields, plan, arena, err) < 0)
        return error_code(err);
    return check_ranges(plan, err);
}
