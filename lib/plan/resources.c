#include "plan/resources.h"

#include "base/text.h"

bool is_slot_resource(const char *resource)
{
    return text_starts_with(resource, SLOT_PREFIX) || text_equal(resource, RESOURCE_ALL_SLOTS);
}

bool is_launcher_resource(const char *resource)
{
    return text_equal(resource, RESOURCE_KVM) || text_equal(resource, RESOURCE_TUN) ||
           text_equal(resource, RESOURCE_VHOST_NET);
}
