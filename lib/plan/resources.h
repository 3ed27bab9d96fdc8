/* The extended resources that the controller and the node agent agree on. */
#pragma once

#include <stdbool.h>

#define RESOURCE_KVM "davit.dev/kvm"
#define RESOURCE_TUN "davit.dev/tun"
#define RESOURCE_VHOST_NET "davit.dev/vhost-net"
#define RESOURCE_EMULATED_GPU "davit.dev/emulated-gpu"

#define SLOT_PREFIX "gpuclass.davit.dev/"

/* Requested beside slots of any class, so that one quota can cover all classes. */
#define RESOURCE_ALL_SLOTS "davit.dev/managed-gpus"

/* Whether the resource is one with which Davit counts, rather than a device. */
bool is_slot_resource(const char *resource);

/* Whether it is one that the launcher needs for itself. */
bool is_launcher_resource(const char *resource);
