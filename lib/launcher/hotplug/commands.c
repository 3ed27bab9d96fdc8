#include "launcher/hotplug/commands.h"

#include "base/text.h"
#include "launcher/qemu/pci_props.h"
#include "launcher/qemu/storage_props.h"

#define THREAD_ID "hotplug-io"

enum {
    /* A request waits this long for a lost disk pod. QEMU then stops the guest, and the supervisor
     * tries again until the pod is back. QEMU cannot pause or quit while a request waits. */
    RECONNECT_SECONDS = 20,
    MAX_NODE_NAME_LEN = 31,
};

json_object *hotplug_thread_props(void)
{
    return named_io_thread_props(jstr(THREAD_ID));
}

static json_object *node_props(const struct hotplug_port *port, const char *node,
                               const struct disk_link *link)
{
    const struct disk_link_node remote = {HOTPLUG_EXPORT, NULL, port->read_only, RECONNECT_SECONDS};
    json_object *props = JOBJ({"driver", jstr("raw")}, {"node-name", jstr(node)},
                              {"read-only", jtrue_if(port->read_only)},
                              {"file", disk_link_node_props(link, remote)});

    if (!port->read_only) {
        jset(props, "discard", jstr("unmap"));
        jset(props, "detect-zeroes", jstr("unmap"));
    }
    return props;
}

static json_object *device_props(const struct plan *plan, const struct hotplug_port *port,
                                 const char *node, int number)
{
    const struct hot_disk *at_start = hot_disks_find(plan->hot_disks, port->name);
    const struct plan_disk disk = {
        .name = port->name,
        .read_only = port->read_only,
        .boot_order = at_start ? at_start->boot_order : 0,
        .options.serial = port->serial,
    };
    json_object *props = disk_guest_props(plan, &disk, "virtio-blk-pci",
                                          jprintf(HOTPLUG_PORT_FORMAT, number), jstr(node));

    jset(props, "id", jprintf(HOTPLUG_DEVICE_FORMAT, port->name));
    jset(props, "num-queues", jint(1));
    jset(props, "iothread", jstr(THREAD_ID));
    return props;
}

struct qmp_command hotplug_command_for(enum hotplug_command command, const struct plan *plan,
                                       const struct hotplug_port *port, int number,
                                       const struct disk_link *link)
{
    char node[MAX_NODE_NAME_LEN + 1];

    text_format(node, sizeof(node), HOT_NODE_PREFIX "%d-%s", number, port->name);
    switch (command) {
    case HOTPLUG_ADD_NODE:
        return (struct qmp_command){"blockdev-add", node_props(port, node, link)};
    case HOTPLUG_ADD_DEVICE:
        return (struct qmp_command){"device_add", device_props(plan, port, node, number)};
    case HOTPLUG_RECONNECT:
        /* QEMU connects again only for a request, and QMP has no command that reads. */
        return (struct qmp_command){
            "human-monitor-command",
            JOBJ({"command-line", jprintf("qemu-io %s \"read -q 0 512\"", node)})};
    case HOTPLUG_RESIZE:
        return (struct qmp_command){
            "block_resize", JOBJ({"node-name", jstr(node)}, {"size", jint(port->connected_size)})};
    case HOTPLUG_ASK_GUEST:
        return (struct qmp_command){"device_del",
                                    JOBJ({"id", jprintf(HOTPLUG_DEVICE_FORMAT, port->name)})};
    case HOTPLUG_DELETE_NODE:
        return (struct qmp_command){"blockdev-del", JOBJ({"node-name", jstr(node)})};
    case HOTPLUG_WAIT:
        break;
    }
    abort();
}
