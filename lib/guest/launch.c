#include "guest/launch.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "device/sysfs.h"
#include "guest/network.h"
#include "guest/qemu_args.h"
#include "guest/storage.h"
#include "guest/supervisor.h"

struct launch {
    const struct launch_options *options;
    struct arena arena;
    struct plan plan;
    struct machine machine;
    struct qemu_ending ending;
};

static void launch_cleanup(struct launch *launch)
{
    arena_cleanup(&launch->arena);
}

static void report(const struct launch *launch, struct outcome outcome)
{
    CLEANUP(json) json_object *json = outcome_encode(&outcome);
    struct error err;

    if (file_write(launch->options->termination_log, json_text(json), &err) < 0)
        LOG(WARN, "cannot leave a termination message", {"error", error_text(&err)});
}

static void report_in_advance(const struct launch *launch, bool booted)
{
    report(launch, (struct outcome){OUTCOME_KILLED, "The launcher was killed.", booted});
}

static void on_booted(void *userdata)
{
    const struct launch *launch = userdata;
    struct error err;

    report_in_advance(launch, true);
    if (file_write(launch->options->booted_marker, "", &err) < 0)
        LOG(ERROR, "cannot mark the guest as started", {"error", error_text(&err)});
    LOG(INFO, "the guest has started", {"vm", launch->plan.name});
}

static int read_plan(struct launch *launch, struct error *err)
{
    CLEANUP(heap) char *text = NULL;
    size_t len = 0;

    launch->machine.plan = &launch->plan;
    if (file_read(launch->options->plan_path, PLAN_MAX_BYTES, &text, &len, err) < 0)
        return error_code(err);
    return plan_decode(text, len, &launch->plan, &launch->arena, err);
}

static int find_devices(struct launch *launch, struct error *err)
{
    struct assignment *devices = &launch->machine.devices;
    const char *sysfs = launch->options->sysfs;
    int r = devices_assign(&launch->plan, environ, devices, &launch->arena, err);

    for (size_t i = 0; i < launch->plan.gpu_count && r == 0; i++)
        r = sysfs_check_device(sysfs, &devices->gpus[i], err);
    for (size_t i = 0; i < launch->plan.host_device_count && r == 0; i++)
        r = sysfs_check_device(sysfs, &devices->host_devices[i], err);
    return r;
}

static int check_kvm(struct launch *launch, struct error *err)
{
    if (launch->plan.emulation)
        return 0;

    CLEANUP(fd) int fd = open("/dev/kvm", O_RDWR | O_CLOEXEC);
    return fd < 0 ? error_from_errno(err, "cannot open /dev/kvm") : 0;
}

static int set_up_storage(struct launch *launch, struct error *err)
{
    return storage_set_up(&launch->machine, err);
}

static int set_up_network(struct launch *launch, struct error *err)
{
    return network_set_up(uv_default_loop(), &launch->machine, err);
}

static int run_qemu(struct launch *launch, struct error *err)
{
    return supervisor_run(uv_default_loop(), &launch->machine, on_booted, launch, &launch->ending,
                          err);
}

static const struct stage {
    int (*run)(struct launch *launch, struct error *err);
    const char *failure_reason;
} stages[] = {
    {read_plan, "InvalidPlan"},        {find_devices, "DeviceUnavailable"},
    {check_kvm, "KVMUnavailable"},     {set_up_storage, "DiskUnusable"},
    {set_up_network, "NetworkFailed"}, {run_qemu, "QEMUFailed"},
};

static struct outcome run_stages(struct launch *launch)
{
    struct error err;

    for (size_t i = 0; i < ARRAY_LEN(stages); i++) {
        if (stages[i].run(launch, &err) < 0)
            return (struct outcome){.reason = stages[i].failure_reason,
                                    .message = arena_strdup(&launch->arena, error_text(&err))};
    }
    return verdict_for(&launch->ending, &launch->arena);
}

int launch_run(const struct launch_options *options)
{
    CLEANUP(launch) struct launch launch = {.options = options};

    supervisor_defer_signals();
    report_in_advance(&launch, false);

    struct outcome outcome = run_stages(&launch);
    report(&launch, outcome);
    LOG(INFO, outcome.message, {"reason", outcome.reason});
    return text_equal(outcome.reason, OUTCOME_GUEST_SHUTDOWN) ||
                   text_equal(outcome.reason, OUTCOME_TERMINATED)
               ? EXIT_SUCCESS
               : EXIT_FAILURE;
}

/* A newline in a kernel command line must not look like the next argument. */
static void print_on_one_line(const char *text)
{
    for (; *text; text++) {
        if (*text == '\n')
            fputs("\\n", stdout);
        else
            putchar(*text);
    }
    putchar('\n');
}

int launch_print_arguments(const struct launch_options *options, struct error *err)
{
    CLEANUP(launch) struct launch launch = {.options = options};
    CLEANUP(string_list) struct string_list args = {0};

    if (read_plan(&launch, err) < 0 || find_devices(&launch, err) < 0)
        return error_code(err);

    for (size_t i = 0; i < launch.plan.interface_count; i++) {
        const char *mac = launch.plan.interfaces[i].mac;

        launch.machine.nics[i] = (struct machine_nic){mac_from_number(0), 1500};
        if (mac && mac_parse(mac, &launch.machine.nics[i].mac, err) < 0)
            return error_under(err, "interfaces[%zu].mac", i);
    }

    qemu_args_build(&launch.machine, &args);
    for (size_t i = 0; i < args.len; i++)
        print_on_one_line(args.items[i]);
    return 0;
}
