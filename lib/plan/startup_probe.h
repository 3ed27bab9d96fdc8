/* What the shim and the controller agree on about a VM pod's startup probe. */
#pragma once

/* The kubelet probes at most once a second. A probe that waits for the guest reports its start at
 * once instead, and a long set-up costs the node fewer probes. */
enum {
    STARTUP_PROBE_WAIT_SECONDS = 5
};
