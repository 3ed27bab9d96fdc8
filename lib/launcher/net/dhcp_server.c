#include "launcher/net/dhcp_server.h"

#include <string.h>

#include "base/file.h"

enum {
    SERVER_PORT = 67,
    CLIENT_PORT = 68
};

struct dhcp_server {
    uv_poll_t poll;
    int fd;
    struct dhcp_lease lease;
};

static void on_readable(uv_poll_t *poll, int status, int events)
{
    const struct dhcp_server *server = poll->data;
    const struct sockaddr_in everyone = {
        .sin_family = AF_INET,
        .sin_port = htons(CLIENT_PORT),
        .sin_addr.s_addr = htonl(INADDR_BROADCAST),
    };
    uint8_t request[DHCP_MAX_PACKET];
    uint8_t reply[DHCP_MAX_PACKET];

    (void)status;
    (void)events;
    ssize_t len = recv(server->fd, request, sizeof(request), 0);
    size_t reply_len = dhcp_answer(&server->lease, request, (size_t)MAX(len, 0), reply);

    /* If the reply is lost, the guest asks again. */
    if (reply_len > 0)
        sendto(server->fd, reply, reply_len, 0, (const struct sockaddr *)&everyone,
               sizeof(everyone));
}

int dhcp_server_start(uv_loop_t *loop, const char *link, const struct dhcp_lease *lease,
                      struct error *err)
{
    CLEANUP(fd) int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(SERVER_PORT)};
    const int on = 1;

    /* UDP checksums are off, because virtio leaves them unfinished and some DHCP clients then drop
     * the packet. */
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, link, strlen(link)) < 0 ||
        setsockopt(fd, SOL_SOCKET, SO_BROADCAST, &on, sizeof(on)) < 0 ||
        setsockopt(fd, SOL_SOCKET, SO_NO_CHECK, &on, sizeof(on)) < 0 ||
        bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0)
        return error_from_errno(err, "cannot serve DHCP on %s", link);

    struct dhcp_server *server = NEW(struct dhcp_server);
    server->fd = fd;
    fd = -1;
    server->lease = *lease;
    uv_poll_init(loop, &server->poll, server->fd);
    server->poll.data = server;
    uv_poll_start(&server->poll, UV_READABLE, on_readable);
    uv_unref((uv_handle_t *)&server->poll);
    return 0;
}
