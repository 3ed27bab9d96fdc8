/* All that passes between controller and launcher. */
#include "fuzz.h"
#include "launcher/qemu/args.h"
#include "plan/control.h"
#include "plan/outcome.h"

void fuzz_one(const char *text, size_t len)
{
    CLEANUP(pci_bus) struct pci_bus bus = {.sysfs = "/nonexistent"};
    CLEANUP(string_list) struct string_list args = {0};
    struct plan plan = {0};
    struct machine machine = {.plan = &plan, .root = ""};
    char *const environment[] = {"USB_RESOURCE_A_B=1:2,3:4", NULL};
    struct outcome outcome;
    struct error err;

    control_decode(text);
    outcome_decode(text, &outcome, &bus.arena);
    if (plan_decode(text, len, &plan, &bus.arena, &err) == 0 &&
        devices_assign(&plan, environment, &bus, &machine.devices, &err) == 0)
        qemu_args_build(&machine, &args);
}
