/* The connections of one server: they read requests, send answers and enforce the limits. Private
 * to this folder. */
#pragma once

#include <sys/queue.h>

#include "http/exchange.h"
#include "http/identity.h"
#include "http/server_limits.h"

/* The owner sets the first four members, as in `struct http_server_options`, and initialises the
 * list. */
struct connection_pool {
    const struct tls_identity *identity;
    const struct http_limits *limits;
    void (*handle)(struct http_exchange *exchange, void *userdata);
    void *userdata;

    TAILQ_HEAD(, http_connection) connections; /* Ordered by when their latest request began. */
    size_t connection_count;
    size_t body_bytes;
    bool winding_down; /* Each answer closes its connection. */
};

/* Accepts the listener's next client. If the pool is full, this drops the slowest client. */
void connection_pool_accept(struct connection_pool *pool, uv_stream_t *listener);

/* Whether any connection is in the middle of a request or of its answer. */
bool connection_pool_busy(const struct connection_pool *pool);

void connection_pool_close(struct connection_pool *pool);

/* Answers the request that the connection has given to the handler. Copies the strings. */
void connection_answer(struct http_connection *connection, int status, const char *content_type,
                       const char *body);
