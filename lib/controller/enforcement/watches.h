/* The changes that make the webhook configuration or a policy worth reconciling. The tables'
 * `userdata` is the cluster. */
#pragma once

#include "kube/watch_table.h"

extern const struct kube_watch pod_webhook_watches[];
extern const struct kube_watch policy_watches[];
