#include "kube/resource.h"

#include <string.h>

#include "base/text.h"
#include "http/url.h"

void kube_resource_path(struct buffer *path, const struct kube_resource *resource,
                        const char *namespace, const char *name)
{
    bool has_group = strchr(resource->api_version, '/');

    buffer_printf(path, "/%s/%s", has_group ? "apis" : "api", resource->api_version);
    if (!text_empty(namespace)) {
        buffer_printf(path, "/namespaces/");
        url_append_escaped(path, namespace);
    }
    buffer_printf(path, "/%s", resource->plural);
    if (name) {
        buffer_printf(path, "/");
        url_append_escaped(path, name);
    }
}
