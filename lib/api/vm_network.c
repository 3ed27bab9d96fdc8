#include <string.h>

#include "api/vm_lists.h"
#include "base/names.h"
#include "base/text.h"
#include "plan/address.h"

#define INTERFACES "spec.instance.interfaces"
#define NETWORKS "spec.networks"

#define FAULT(list, index, field, ...) \
    faults_add(faults, entry_path(list, index, field).text, __VA_ARGS__)

static void check_ports(const struct vm_user *user, size_t index, struct faults *faults)
{
    if (user->port_count > PLAN_MAX_PORTS) {
        FAULT(INTERFACES, index, ".user.ports", "may have at most %d entries", PLAN_MAX_PORTS);
        return;
    }

    for (size_t i = 0; i < user->port_count; i++) {
        const struct plan_port *port = &user->ports[i];
        const char *protocol = text_or(port->protocol, "TCP");
        CLEANUP(heap) char *field = xasprintf(".user.ports[%zu]", i);

        if (port->port < 1 || port->port > UINT16_MAX)
            FAULT(INTERFACES, index, field, "the port must be from 1 to 65535");
        if (!text_equal(protocol, "TCP") && !text_equal(protocol, "UDP"))
            FAULT(INTERFACES, index, field, "the protocol must be TCP or UDP");
        for (const struct plan_port *other = user->ports; other < port; other++) {
            if (other->port == port->port && text_equal(text_or(other->protocol, "TCP"), protocol))
                FAULT(INTERFACES, index, field, "is listed twice");
        }
    }
}

static void check_binding(const struct vm_interface *interface, const struct vm_network *network,
                          size_t index, struct faults *faults)
{
    if (!!interface->bridge + !!interface->masquerade + !!interface->user + !!interface->sriov > 1)
        FAULT(INTERFACES, index, "", "may have only one of bridge, masquerade, user and sriov");
    if (interface->vdpa)
        FAULT(INTERFACES, index, ".vdpa", "vDPA is not supported");
    if (interface->vhost_user)
        FAULT(INTERFACES, index, ".vhostUser", "vhost-user is not supported");
    if (interface->sriov && interface->options.model != NIC_DEFAULT)
        FAULT(INTERFACES, index, ".model",
              "does not go with sriov: the guest sees the card itself");

    if (network && network->multus && (interface->masquerade || interface->user))
        FAULT(INTERFACES, index, interface->user ? ".user" : ".masquerade",
              "goes only with the pod's network");
    if (network && network->pod && interface->sriov)
        FAULT(INTERFACES, index, ".sriov", "goes only with a multus network");
}

static void check_interface(const struct vm *vm, size_t index, struct faults *faults)
{
    const struct vm_interface *interface = &vm->interfaces[index];
    struct subnet subnet;
    struct mac mac;
    struct error err;

    check_binding(interface, vm_find_network(vm, interface->name), index, faults);
    if (!text_empty(interface->mac) && mac_parse(interface->mac, &mac, &err) < 0)
        FAULT(INTERFACES, index, ".mac", "%s", err.message);
    if (interface->masquerade &&
        subnet_parse(vm_masquerade_cidr(interface->masquerade), &subnet, &err) < 0)
        FAULT(INTERFACES, index, ".masquerade.cidr", "%s", err.message);
    if (interface->user)
        check_ports(interface->user, index, faults);
}

static void check_network(const struct vm *vm, size_t index, struct faults *faults)
{
    const struct vm_network *network = &vm->networks[index];
    CLEANUP(arena) struct arena arena = {0};

    if (!network->pod == !network->multus)
        FAULT(NETWORKS, index, "", "must have exactly one of pod and multus");
    if (!network->multus)
        return;

    struct attachment_name name = vm_attachment_name(vm, network->multus, &arena);
    struct path path = entry_path(NETWORKS, index, ".multus.networkName");
    check_object_name(name.name, path, faults);
    if (strchr(text_or(network->multus->name, ""), '/') && !kube_is_dns_label(name.namespace))
        faults_add(faults, path.text, "\"%s\" is not a namespace", name.namespace);
}

void vm_validate_network(const struct vm *vm, struct faults *faults)
{
    const struct named_list interfaces =
        NAMED_LIST(INTERFACES, vm->interfaces, vm->interface_count);
    const struct named_list networks = NAMED_LIST(NETWORKS, vm->networks, vm->network_count);
    bool are_short = check_names(interfaces, PLAN_MAX_INTERFACES, faults);
    size_t devices = vm->host_device_count;
    size_t pod_networks = 0;

    are_short &= check_names(networks, PLAN_MAX_INTERFACES, faults);
    if (!are_short)
        return;

    check_matched(interfaces, networks, faults);
    check_matched(networks, interfaces, faults);
    for (size_t i = 0; i < vm->interface_count; i++) {
        check_interface(vm, i, faults);
        if (vm->interfaces[i].sriov && ++devices > PLAN_MAX_HOST_DEVICES)
            FAULT(INTERFACES, i, ".sriov", "together with hostDevices there may be at most %d",
                  PLAN_MAX_HOST_DEVICES);
    }
    for (size_t i = 0; i < vm->network_count; i++) {
        check_network(vm, i, faults);
        if (vm->networks[i].pod && ++pod_networks > 1)
            FAULT(NETWORKS, i, ".pod", "a pod has only one network");
    }
}
