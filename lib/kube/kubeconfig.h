/* Merges kubeconfig files and resolves their current context, by kubectl's rules. */
#pragma once

#include "base/string_list.h"
#include "kube/config.h"

/* The first file to define a name wins, and relative paths start from that file's folder. */
int kubeconfig_load(const struct string_list *paths, struct kube_config *config, struct error *err);
