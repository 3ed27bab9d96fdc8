/* An HTTP/1.1 server, with or without TLS. Loop thread only.
 *
 * When connections or memory run short it drops the client that has been slowest to finish a
 * request, so slow clients cannot keep others out. */
#pragma once

#include <uv.h>

#include "base/buffer.h"
#include "http/identity.h"

struct http_limits {
    size_t header_bytes;     /* More gets 431. */
    size_t body_bytes;       /* More gets 413. */
    size_t total_body_bytes; /* Over all connections. */
    size_t connections;
    int64_t request_ms; /* For a handshake and a request, or an answer. Longer gets 408. */
    int64_t idle_ms;
};

/* For servers that take no bodies, and for those that take admission reviews. */
extern const struct http_limits http_small_limits;
extern const struct http_limits http_large_limits;

struct http_server;

/* One request, valid until it is answered, even if its client has gone. */
struct http_exchange {
    const char *method;
    char *path;          /* Without the query. */
    char *authorization; /* May be NULL. */
    struct buffer body;
    struct http_connection *connection; /* Private. */
};

struct http_server_options {
    const char *address;                 /* "host:port", "[host]:port" or ":port" */
    const struct tls_identity *identity; /* NULL for plain HTTP. */
    const struct http_limits *limits;
    /* Must lead to exactly one http_answer(), at once or later. */
    void (*handle)(struct http_exchange *exchange, void *userdata);
    void *userdata;
};

/* Borrows what `options` points to. The caller owns `*ret`. */
int http_server_start(uv_loop_t *loop, const struct http_server_options *options,
                      struct http_server **ret, struct error *err);

/* `server` may be NULL in these three. */

/* From now on each answer closes its connection, so that clients move to another server. */
void http_server_wind_down(struct http_server *server);

/* Whether a request is being read or answered. */
bool http_server_busy(const struct http_server *server);

void http_server_free(struct http_server *server);

#define HTTP_TEXT "text/plain; charset=utf-8"

/* Consumes `exchange` and copies the rest. */
void http_answer(struct http_exchange *exchange, int status, const char *content_type,
                 const char *body);
