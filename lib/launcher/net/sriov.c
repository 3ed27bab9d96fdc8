#include "launcher/net/sriov.h"

void sriov_add_variables(const struct plan *plan, const char *network_status,
                         struct string_list *environment)
{
    CLEANUP(json) json_object *links = json_from_text(network_status);

    for (size_t i = 0; i < plan->host_device_count; i++) {
        const struct plan_device *device = &plan->host_devices[i];
        json_object *link = device->link ? jfind(links, "interface", device->link) : NULL;
        const char *address = jget_str(link, "device-info.pci.pci-address");

        if (address && device->variable)
            string_list_adopt(environment, xasprintf("%s=%s", device->variable, address));
    }
}
