/* DHCP for one guest with one address that never changes. Pure. Addresses are in host order. */
#pragma once

#include "plan/address.h"

enum {
    DHCP_MAX_PACKET = 1400,
    DHCP_MAX_ROUTES = 16,
    DHCP_MAX_NAME_SERVERS = 3
};

struct route {
    struct subnet destination;
    uint32_t gateway; /* 0 if the destination is on the link. */
};

struct route_list {
    struct route items[DHCP_MAX_ROUTES];
    size_t len;
};

struct dhcp_lease {
    struct mac mac;
    uint32_t server;
    struct subnet address;
    struct route_list routes;
    int mtu;
    uint32_t name_servers[DHCP_MAX_NAME_SERVERS];
    size_t name_server_count;
    char search[256]; /* Domains, separated by spaces. */
    char hostname[64];
};

/* Takes the IPv4 name servers and the search list from the text of a resolv.conf. */
void dhcp_lease_read_resolver(struct dhcp_lease *lease, const char *resolv_conf);

/* Returns the length of the reply, or 0 if the request gets none. `request` is untrusted. */
size_t dhcp_answer(const struct dhcp_lease *lease, const uint8_t *request, size_t len,
                   uint8_t reply[DHCP_MAX_PACKET]);
