/* The kubelet's device plugin for one resource. Loop thread only. */
#pragma once

#include <uv.h>

#include "node/config.h"

/* Borrowed. */
struct node_paths {
    const char *sysfs;
    const char *host_root;
    const char *plugin_folder;
    const char *cdi_folder; /* Empty for no CDI. */
};

struct plugin;

/* Borrows its arguments. The caller owns the result. */
struct plugin *plugin_new(uv_loop_t *loop, const struct node_paths *paths,
                          const struct resource_config *resource);
void plugin_free(struct plugin *plugin);

/* Looks at the devices, and tells the kubelet and the runtime what has changed. */
void plugin_probe(struct plugin *plugin, struct host *host);

/* Registers, unless the kubelet is listening or no device has ever been found. Call it often. */
void plugin_keep_registered(struct plugin *plugin);
