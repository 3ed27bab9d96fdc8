/* The pod's network links, by name, over rtnetlink. Each call blocks briefly, and a change needs
 * NET_ADMIN. */
#pragma once

#include "launcher/net/dhcp.h"

struct link_facts {
    struct mac mac;
    int mtu;
    struct subnet address; /* The first IPv4 address; 0 if there is none. */
    struct route_list routes;
};

int link_inspect(const char *name, struct link_facts *ret, struct error *err);

int link_create_bridge(const char *name, struct error *err);

/* The caller owns `*ret_fd`. The link lasts as long as that is open. */
int link_create_tap(const char *name, int *ret_fd, struct error *err);

/* A member that is zero leaves its setting as it is. */
struct link_change {
    const struct mac *mac;
    const char *bridge;
    int mtu;
    bool forwarding;
};

/* Applies the change and brings the link up. */
int link_configure(const char *name, struct link_change change, struct error *err);

/* Stops the bridge from learning MAC addresses on one port. */
int link_stop_learning(const char *bridge_port, struct error *err);

int link_add_address(const char *name, struct subnet address, struct error *err);
int link_remove_address(const char *name, struct subnet address, struct error *err);
int link_add_host_route(const char *name, uint32_t address, struct error *err);
