/* davit-node's two commands. */
#pragma once

#include "node/plugin.h"

/* Borrowed. */
struct agent_options {
    struct node_paths paths;
    const char *config_path; /* NULL for only what VM pods need. */
    const char *node_name;
    int64_t probe_interval_ms;
};

/* Serves until SIGTERM or SIGINT. */
int agent_run(const struct agent_options *options, struct error *err);

/* Prints the candidate devices, unless `config_only`, and a configuration that offers them. */
void agent_print_probe(const struct node_paths *paths, bool config_only, FILE *stream);
