#include "launcher/net/link.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <libmnl/libmnl.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>

#include <linux/if_tun.h>
#include <linux/ip.h>
#include <linux/rtnetlink.h>

#include "base/file.h"
#include "base/text.h"

enum {
    MESSAGE_BYTES = 32768
};

struct message {
    _Alignas(struct nlmsghdr) char bytes[MESSAGE_BYTES];
    struct nlmsghdr *header;
};

struct inspection {
    unsigned index;
    struct link_facts facts;
};

/* Starts a request. Returns the request's own header, zeroed, which follows netlink's. */
static void *begin(struct message *message, uint16_t type, uint16_t flags, size_t header_size)
{
    memset(message->bytes, 0, sizeof(message->bytes));
    message->header = mnl_nlmsg_put_header(message->bytes);
    message->header->nlmsg_type = type;
    message->header->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
    return mnl_nlmsg_put_extra_header(message->header, header_size);
}

static struct ifinfomsg *begin_link(struct message *message, uint16_t type, uint16_t flags,
                                    const char *name)
{
    struct ifinfomsg *link = begin(message, type, flags, sizeof(*link));

    mnl_attr_put_strz(message->header, IFLA_IFNAME, name);
    return link;
}

/* Sends the request and passes each answer to `on_answer`. Sets errno on failure. */
static int exchange(struct message *message, mnl_cb_t on_answer, void *userdata)
{
    struct mnl_socket *netlink = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);
    int r = MNL_CB_OK;

    if (!netlink)
        return -1;
    if (mnl_socket_sendto(netlink, message->header, message->header->nlmsg_len) < 0)
        r = MNL_CB_ERROR;
    while (r == MNL_CB_OK) {
        ssize_t len = mnl_socket_recvfrom(netlink, message->bytes, sizeof(message->bytes));
        r = len < 0 ? MNL_CB_ERROR : mnl_cb_run(message->bytes, len, 0, 0, on_answer, userdata);
    }
    mnl_socket_close(netlink);
    return r;
}

/* Returns the attribute's payload, or NULL if the answer lacks it. */
static const void *find_attribute(const struct nlmsghdr *header, size_t header_size, int type)
{
    const struct nlattr *attribute = NULL;

    mnl_attr_for_each(attribute, header, header_size) {
        if (mnl_attr_get_type(attribute) == type)
            return mnl_attr_get_payload(attribute);
    }
    return NULL;
}

static uint32_t find_u32(const struct nlmsghdr *header, size_t header_size, int type)
{
    const uint32_t *value = find_attribute(header, header_size, type);

    return value ? *value : 0;
}

static int on_link(const struct nlmsghdr *header, void *userdata)
{
    struct inspection *inspection = userdata;
    const struct ifinfomsg *link = mnl_nlmsg_get_payload(header);
    const struct mac *mac = find_attribute(header, sizeof(*link), IFLA_ADDRESS);

    inspection->index = (unsigned)link->ifi_index;
    inspection->facts.mtu = (int)find_u32(header, sizeof(*link), IFLA_MTU);
    if (mac)
        inspection->facts.mac = *mac;
    return MNL_CB_OK;
}

static int on_address(const struct nlmsghdr *header, void *userdata)
{
    struct inspection *inspection = userdata;
    const struct ifaddrmsg *address = mnl_nlmsg_get_payload(header);

    if (address->ifa_index == inspection->index && !inspection->facts.address.address)
        inspection->facts.address = (struct subnet){
            ntohl(find_u32(header, sizeof(*address), IFA_LOCAL)), address->ifa_prefixlen};
    return MNL_CB_OK;
}

static int on_route(const struct nlmsghdr *header, void *userdata)
{
    struct inspection *inspection = userdata;
    struct route_list *routes = &inspection->facts.routes;
    const struct rtmsg *route = mnl_nlmsg_get_payload(header);

    if (route->rtm_table == RT_TABLE_MAIN && route->rtm_type == RTN_UNICAST &&
        find_u32(header, sizeof(*route), RTA_OIF) == inspection->index &&
        routes->len < DHCP_MAX_ROUTES)
        routes->items[routes->len++] = (struct route){
            .destination = {ntohl(find_u32(header, sizeof(*route), RTA_DST)), route->rtm_dst_len},
            .gateway = ntohl(find_u32(header, sizeof(*route), RTA_GATEWAY)),
        };
    return MNL_CB_OK;
}

static int dump(uint16_t type, size_t header_size, mnl_cb_t on_answer, void *userdata)
{
    struct message message;
    struct rtgenmsg *request = begin(&message, type, NLM_F_DUMP, header_size);

    request->rtgen_family = AF_INET;
    return exchange(&message, on_answer, userdata);
}

int link_inspect(const char *name, struct link_facts *ret, struct error *err)
{
    struct inspection inspection = {0};
    struct message message;

    begin_link(&message, RTM_GETLINK, 0, name);
    if (exchange(&message, on_link, &inspection) < 0 ||
        dump(RTM_GETADDR, sizeof(struct ifaddrmsg), on_address, &inspection) < 0 ||
        dump(RTM_GETROUTE, sizeof(struct rtmsg), on_route, &inspection) < 0)
        return error_from_errno(err, "cannot inspect %s", name);
    *ret = inspection.facts;
    return 0;
}

static int commit(struct message *message, const char *action, const char *name, struct error *err)
{
    if (exchange(message, NULL, NULL) < 0)
        return error_from_errno(err, "cannot %s %s", action, name);
    return 0;
}

int link_create_bridge(const char *name, struct error *err)
{
    struct message message;

    begin_link(&message, RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL, name);
    struct nlattr *info = mnl_attr_nest_start(message.header, IFLA_LINKINFO);
    mnl_attr_put_strz(message.header, IFLA_INFO_KIND, "bridge");
    mnl_attr_nest_end(message.header, info);
    return commit(&message, "create the bridge", name, err);
}

int link_create_tap(const char *name, int *ret_fd, struct error *err)
{
    CLEANUP(fd) int fd = open("/dev/net/tun", O_RDWR | O_CLOEXEC);
    struct ifreq request = {.ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR};

    if (fd < 0)
        return error_from_errno(err, "cannot open /dev/net/tun");
    text_format(request.ifr_name, sizeof(request.ifr_name), "%s", name);
    if (ioctl(fd, TUNSETIFF, &request) < 0)
        return error_from_errno(err, "cannot create %s", name);
    *ret_fd = fd;
    fd = -1;
    return 0;
}

/* Turns on IPv4 forwarding for the link. A pod's /proc/sys is read-only, but netlink needs only
 * NET_ADMIN. */
static void put_forwarding(struct nlmsghdr *header)
{
    struct nlattr *families = mnl_attr_nest_start(header, IFLA_AF_SPEC);
    struct nlattr *ipv4 = mnl_attr_nest_start(header, AF_INET);
    struct nlattr *settings = mnl_attr_nest_start(header, IFLA_INET_CONF);

    mnl_attr_put_u32(header, IPV4_DEVCONF_FORWARDING, 1);
    mnl_attr_nest_end(header, settings);
    mnl_attr_nest_end(header, ipv4);
    mnl_attr_nest_end(header, families);
}

int link_configure(const char *name, struct link_change change, struct error *err)
{
    struct message message;
    struct ifinfomsg *link = begin_link(&message, RTM_NEWLINK, 0, name);

    link->ifi_flags = IFF_UP;
    link->ifi_change = IFF_UP;
    if (change.mac)
        mnl_attr_put(message.header, IFLA_ADDRESS, sizeof(change.mac->bytes), change.mac->bytes);
    if (change.bridge)
        mnl_attr_put_u32(message.header, IFLA_MASTER, if_nametoindex(change.bridge));
    if (change.mtu)
        mnl_attr_put_u32(message.header, IFLA_MTU, (uint32_t)change.mtu);
    if (change.forwarding)
        put_forwarding(message.header);
    return commit(&message, "configure", name, err);
}

int link_stop_learning(const char *bridge_port, struct error *err)
{
    struct message message;

    begin_link(&message, RTM_NEWLINK, 0, bridge_port);
    struct nlattr *info = mnl_attr_nest_start(message.header, IFLA_LINKINFO);
    struct nlattr *port = mnl_attr_nest_start(message.header, IFLA_INFO_SLAVE_DATA);
    mnl_attr_put_u8(message.header, IFLA_BRPORT_LEARNING, 0);
    mnl_attr_nest_end(message.header, port);
    mnl_attr_nest_end(message.header, info);
    return commit(&message, "turn off learning on", bridge_port, err);
}

static int change_address(uint16_t type, uint16_t flags, const char *name, struct subnet address,
                          struct error *err)
{
    struct message message;
    struct ifaddrmsg *request = begin(&message, type, flags, sizeof(*request));

    request->ifa_family = AF_INET;
    request->ifa_prefixlen = (uint8_t)address.prefix_len;
    request->ifa_index = if_nametoindex(name);
    mnl_attr_put_u32(message.header, IFA_LOCAL, htonl(address.address));
    return commit(&message, "change the address of", name, err);
}

int link_add_address(const char *name, struct subnet address, struct error *err)
{
    return change_address(RTM_NEWADDR, NLM_F_CREATE, name, address, err);
}

int link_remove_address(const char *name, struct subnet address, struct error *err)
{
    return change_address(RTM_DELADDR, 0, name, address, err);
}

int link_add_host_route(const char *name, uint32_t address, struct error *err)
{
    struct message message;
    struct rtmsg *route = begin(&message, RTM_NEWROUTE, NLM_F_CREATE, sizeof(*route));

    *route = (struct rtmsg){
        .rtm_family = AF_INET,
        .rtm_dst_len = 32,
        .rtm_table = RT_TABLE_MAIN,
        .rtm_protocol = RTPROT_STATIC,
        .rtm_scope = RT_SCOPE_LINK,
        .rtm_type = RTN_UNICAST,
    };
    mnl_attr_put_u32(message.header, RTA_DST, htonl(address));
    mnl_attr_put_u32(message.header, RTA_OIF, if_nametoindex(name));
    return commit(&message, "add a route to", name, err);
}
