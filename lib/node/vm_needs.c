#include "node/vm_needs.h"

#include "plan/resources.h"

const struct vm_need vm_needs[] = {
    {RESOURCE_KVM, "/dev/kvm"},
    {RESOURCE_TUN, "/dev/net/tun"},
    {RESOURCE_VHOST_NET, "/dev/vhost-net"},
    {0},
};
