/* What server.c and connection.c share. Private to this folder. */
#pragma once

#include <sys/queue.h>

#include "http/server.h"

struct http_server {
    uv_tcp_t listener;
    struct http_server_options options;
    TAILQ_HEAD(, http_connection) connections; /* By when their current request began. */
    size_t connection_count;
    size_t body_bytes;
    bool winding_down;
};

/* Takes the listener's next client, dropping another if there is no room. */
void http_connection_accept(struct http_server *server);

void http_connections_close(struct http_server *server);
bool http_connections_busy(const struct http_server *server);
