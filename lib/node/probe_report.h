/* `davit-node probe`, which helps an admin to write the agent's configuration. */
#pragma once

#include <stdio.h>

#include "node/plugin.h"

/* Prints a table of the devices that this node could offer, unless `config_only` is set, and then a
 * configuration that offers them. */
void probe_report_print(const struct node_paths *paths, bool config_only, FILE *stream);
