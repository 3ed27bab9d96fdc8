/* A device plugin's variables, one a line; the same text as Multus's status, and as a CPU list. */
#include "device/locality.h"
#include "fuzz.h"
#include "launcher/net/sriov.h"

void fuzz_one(const char *text, size_t len)
{
    static const struct plan_device devices[] = {
        {"a", .resource = "a/b"},
        {"b", .resource = "a/b", .variable = "X"},
        {"c", .resource = "a/c", .variable = "SRIOV", .link = "net1"},
    };
    CLEANUP(pci_bus) struct pci_bus bus = {.sysfs = "/nonexistent"};
    CLEANUP(string_list) struct string_list environment = {0};
    struct assignment assignment;
    struct error err;
    cpu_set_t cpus;

    (void)len;
    cpu_list_parse(text, &cpus);
    string_list_add(&environment, "HOME=/");
    string_list_split(&environment, text, "\n");
    for (size_t count = 1; count <= ARRAY_LEN(devices); count++) {
        const struct plan plan = {.host_devices = devices, .host_device_count = count};

        sriov_add_variables(&plan, text, &environment);
        devices_assign(&plan, environment.items, &bus, &assignment, &err);
    }
}
