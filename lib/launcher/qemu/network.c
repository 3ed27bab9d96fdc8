#include <inttypes.h>

#include "base/buffer.h"
#include "base/text.h"
#include "launcher/qemu/builder.h"

static void add_user_backend(struct builder *builder, size_t index)
{
    const struct plan_interface *interface = &builder->plan->interfaces[index];
    CLEANUP(string_list) struct string_list domains = {0};
    struct buffer option = {0};

    buffer_printf(&option, "user,id=net%zu,ipv6=off", index);
    string_list_split(&domains, builder->machine->search_domains, " ");
    for (size_t i = 0; i < domains.len; i++)
        buffer_printf(&option, ",dnssearch=%s", builder_escape(builder, domains.items[i]));
    for (size_t i = 0; i < interface->port_count; i++) {
        const struct plan_port *port = &interface->ports[i];

        buffer_printf(&option, ",hostfwd=%s::%" PRId64 "-:%" PRId64,
                      text_equal(port->protocol, "UDP") ? "udp" : "tcp", port->port, port->port);
    }
    builder_add(builder, "-netdev", buffer_take(&option));
}

static void add_nic(struct builder *builder, size_t index)
{
    const struct plan_interface *interface = &builder->plan->interfaces[index];
    const struct machine_nic *nic = &builder->machine->nics[index];
    const char *port = builder_add_port(builder, NIC_SLOT, index);
    bool is_virtio = interface->options.model != NIC_E1000E;
    const char *mtu = arena_printf(&builder->arena, ",host_mtu=%d", nic->mtu);

    if (interface->binding == BINDING_USER)
        add_user_backend(builder, index);
    else
        ADD(builder, "-netdev", "tap,id=net%zu,fd=%zu%s", index, QEMU_FIRST_TAP_FD + index,
            is_virtio && !builder->plan->emulation ? ",vhost=on" : "");
    ADD(builder, "-device",
        "%s,bus=%s,netdev=net%zu,mac=%s%s,romfile=", is_virtio ? "virtio-net-pci" : "e1000e", port,
        index, mac_format(nic->mac).text, is_virtio && nic->mtu ? mtu : "");
}

void qemu_add_network(struct builder *builder)
{
    for (size_t i = 0; i < builder->plan->interface_count; i++)
        add_nic(builder, i);
}
