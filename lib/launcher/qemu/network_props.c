#include "launcher/qemu/network_props.h"

#include <inttypes.h>

#include "base/string_list.h"
#include "base/text.h"

#define NETDEV_ID_FORMAT "net%zu"

static bool is_virtio(const struct plan_interface *interface)
{
    return interface->options.model != NIC_E1000E;
}

/* In these two lists, QEMU wants each string wrapped as {"str": ...}. */

static json_object *search_domain_list(const struct machine *machine)
{
    CLEANUP(string_list) struct string_list domains = {0};
    json_object *list = json_object_new_array();

    string_list_split(&domains, machine->search_domains, " ");
    for (size_t i = 0; i < domains.len; i++)
        jappend(list, JOBJ({"str", jstr(domains.items[i])}));
    return jnonempty(list);
}

static json_object *forwarded_port_list(const struct plan_interface *interface)
{
    json_object *list = json_object_new_array();

    for (size_t i = 0; i < interface->port_count; i++) {
        int64_t port = interface->ports[i].port;
        const char *protocol = text_equal(interface->ports[i].protocol, "UDP") ? "udp" : "tcp";

        jappend(list, JOBJ({"str", jprintf("%s::%" PRId64 "-:%" PRId64, protocol, port, port)}));
    }
    return jnonempty(list);
}

json_object *nic_backend_props(const struct machine *machine, size_t index)
{
    const struct plan_interface *interface = &machine->plan->interfaces[index];
    json_object *id = jprintf(NETDEV_ID_FORMAT, index);

    if (interface->binding == BINDING_USER)
        return JOBJ({"type", jstr("user")}, {"id", id}, {"ipv6", jbool(false)},
                    {"dnssearch", search_domain_list(machine)},
                    {"hostfwd", forwarded_port_list(interface)});
    return JOBJ({"type", jstr("tap")}, {"id", id},
                {"fd", jprintf("%zu", QEMU_FIRST_TAP_FD + index)},
                {"vhost", jtrue_if(is_virtio(interface) && !machine->plan->emulation)});
}

/* The empty romfile leaves out the card's network boot ROM. */
json_object *nic_device_props(const struct machine *machine, size_t index, const char *port)
{
    const struct plan_interface *interface = &machine->plan->interfaces[index];
    const struct machine_nic *nic = &machine->nics[index];

    return JOBJ({"driver", jstr(is_virtio(interface) ? "virtio-net-pci" : "e1000e")},
                {"bus", jstr(port)}, {"netdev", jprintf(NETDEV_ID_FORMAT, index)},
                {"mac", jstr(mac_format(nic->mac).text)},
                {"host_mtu", is_virtio(interface) && nic->mtu ? jint(nic->mtu) : NULL},
                {"romfile", jstr("")});
}
