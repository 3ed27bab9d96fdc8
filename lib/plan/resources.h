/* The extended resources that the controller and the node agent agree on. */
#pragma once

#include <stdbool.h>

#define RESOURCE_KVM "davit.dev/kvm"
#define RESOURCE_TUN "davit.dev/tun"
#define RESOURCE_VHOST_NET "davit.dev/vhost-net"
#define RESOURCE_EMULATED_GPU "davit.dev/emulated-gpu"

#define SLOT_PREFIX "gpuclass.davit.dev/"

/* A pod that requests slots of any class requests as many of this resource, so that one
 * ResourceQuota can cover all classes. */
#define RESOURCE_ALL_SLOTS "davit.dev/managed-gpus"

/* Whether the resource stands for slots, which Davit uses for counting, rather than for a
 * device. */
bool is_slot_resource(const char *resource);

/* Whether the resource is a device that the launcher needs for itself, such as /dev/kvm. */
bool is_launcher_resource(const char *resource);
