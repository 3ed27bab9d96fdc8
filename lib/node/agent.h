/* The node agent, which runs one device plugin for each configured resource. */
#pragma once

#include "node/plugin.h"

/* The strings are borrowed. */
struct agent_options {
    struct node_paths paths;
    const char *config_path; /* NULL to offer only the devices in vm_needs.h. */
    const char *node_name;
    int64_t probe_interval_ms;
};

/* Serves until SIGTERM or SIGINT. */
int agent_run(const struct agent_options *options, struct error *err);
