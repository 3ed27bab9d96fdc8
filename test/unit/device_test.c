#include <unistd.h>

#include "base/string_list.h"
#include "device/sysfs.h"
#include "support.h"

#define OWN "PCI_RESOURCE_NVIDIA_COM_Tesla_01="
#define UPPER "PCI_RESOURCE_NVIDIA_COM_TESLA_01="

static const struct {
    const char *environment;
    const char *expected;
} cases[] = {
    {OWN "0000:41:00.0,0000:81:00.0", "0000:41:00.0 0000:81:00.0"},
    {UPPER "0000:41:00.4,0000:41:00.5,", "0000:41:00.4 0000:41:00.5"},
    {OWN " " UPPER "0000:4B:00.0,0000:4b:00.0,0000:4c:00.0", "0000:4b:00.0 0000:4c:00.0"},
    {OWN "0000:41:00.0", "GPU \"b\": too few addresses in " OWN "0000:41:00.0"},
    {OWN "0000:41:00.0,romfile=/x",
     "GPU \"b\": \"romfile=/x\" in PCI_RESOURCE_NVIDIA_COM_Tesla_01"},
    {OWN "../x", "is not an address"},
    {"NVIDIA_VISIBLE_DEVICES=0",
     "GPU \"a\": the device plugin for nvidia.com/Tesla_01 gave no address in any of "
     "PCI_RESOURCE_NVIDIA_COM_Tesla_01, PCI_RESOURCE_NVIDIA_COM_TESLA_01"},
};

TABLE_TEST(each_gpu_takes_the_next_address, cases)
{
    const struct plan_device gpus[] = {
        {"a", "nvidia.com/Tesla_01", "PCI_RESOURCE_NVIDIA_COM_Tesla_01", false},
        {"b", "nvidia.com/Tesla_01", "PCI_RESOURCE_NVIDIA_COM_Tesla_01", false},
    };
    const struct plan plan = {.gpus = gpus, .gpu_count = ARRAY_LEN(gpus)};
    CLEANUP(string_list) struct string_list environment = {0};
    struct assignment devices;
    struct error err;

    string_list_split(&environment, cases[_i].environment, " ");
    int r = devices_assign(&plan, environment.items, &devices, &test_arena, &err);

    const char *result = r < 0 ? error_text(&err)
                               : arena_printf(&test_arena, "%s %s", devices.gpus[0].address,
                                              devices.gpus[1].address);
    assert_contains(result, cases[_i].expected);
}

static const char *check(const char *address)
{
    const struct assigned_device device = {"a", DEVICE_PCI, address};
    struct error err;

    if (sysfs_check_device(temp_file("sys", NULL), &device, &err) < 0)
        return arena_strdup(&test_arena, error_text(&err));
    return "";
}

TEST(a_device_must_be_bound_to_vfio)
{
    temp_file("sys/bus/pci/devices/0000:03:00.0/class", "0x030200");
    ck_assert_int_eq(
        symlink("../drivers/vfio-pci", temp_file("sys/bus/pci/devices/0000:01:00.0/driver", NULL)),
        0);
    ck_assert_int_eq(
        symlink("../drivers/nouveau", temp_file("sys/bus/pci/devices/0000:02:00.0/driver", NULL)),
        0);

    ck_assert_str_eq(check("0000:01:00.0"), "");
    assert_contains(check("0000:02:00.0"), "0000:02:00.0 is bound to nouveau");
    assert_contains(check("0000:03:00.0"), "has no driver");
    assert_contains(check("0000:04:00.0"), "this node has no");
}
