/* An HTTP/1.1 server, with or without TLS. Loop thread only.
 *
 * When connections or memory run short it drops the client that has been slowest to finish a
 * request, so slow clients cannot keep others out. */
#pragma once

#include <uv.h>

#include "http/exchange.h"
#include "http/identity.h"
#include "http/server_limits.h"

struct http_server;

struct http_server_options {
    const char *address;                 /* "host:port", "[host]:port" or ":port" */
    const struct tls_identity *identity; /* NULL for plain HTTP. */
    const struct http_limits *limits;
    /* The handler must call http_answer() exactly once, at once or later. */
    void (*handle)(struct http_exchange *exchange, void *userdata);
    void *userdata;
};

/* Borrows what `options` points to. The caller owns `*ret`. */
int http_server_start(uv_loop_t *loop, const struct http_server_options *options,
                      struct http_server **ret, struct error *err);

/* The next three functions accept a NULL `server`. */

/* From now on each answer closes its connection, so that clients move to another server. */
void http_server_wind_down(struct http_server *server);

/* Whether a request is being read or answered. */
bool http_server_busy(const struct http_server *server);

void http_server_free(struct http_server *server);

/* Consumes `exchange` and copies the strings. */
void http_answer(struct http_exchange *exchange, int status, const char *content_type,
                 const char *body);
