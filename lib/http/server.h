/* A small plain HTTP server for probes: it answers one request on each connection. */
#pragma once

#include <uv.h>

#include "base/error.h"

enum {
    HTTP_SERVER_MAX_REQUEST_BYTES = 16 * 1024,
    HTTP_SERVER_MAX_CONNECTIONS = 128, /* One more closes the oldest. */
    HTTP_SERVER_TIMEOUT_MS = 10000,
};

struct http_server;

struct http_answer {
    int status;
    const char *text; /* Borrowed until the handler's caller has copied it. */
};

/* `path` has no query and is borrowed for the call. */
typedef struct http_answer (*http_handler)(const char *path, void *userdata);

/* `address` is "host:port", "[host]:port" or ":port". Borrows `userdata`; the caller owns `*ret`.
 */
int http_server_start(uv_loop_t *loop, const char *address, http_handler handler, void *userdata,
                      struct http_server **ret, struct error *err);

/* Consumes `server`, which may be NULL. The handler is not called again. */
void http_server_free(struct http_server *server);
