/* Serves one lease on one link, for as long as the loop runs. */
#pragma once

#include <uv.h>

#include "launcher/net/dhcp.h"

/* Copies `lease`. The server does not keep the loop alive, and lasts until the process exits. */
int dhcp_server_start(uv_loop_t *loop, const char *link, const struct dhcp_lease *lease,
                      struct error *err);
