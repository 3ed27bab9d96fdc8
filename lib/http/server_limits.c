#include "http/server_limits.h"

/* The timeouts are a little longer than those of the API server's HTTP clients. A server that
 * closed a connection sooner could do so just as a client sends a request on it. */
const struct http_limits http_small_limits = {
    .header_bytes = 32 << 10,
    .connections = 128,
    .request_ms = 32000,
    .idle_ms = 95000,
};

/* An admission review holds the old and the new object, and each may have 3 MiB. */
const struct http_limits http_large_limits = {
    .header_bytes = 32 << 10,
    .body_bytes = 7 << 20,
    .total_body_bytes = 32 << 20,
    .connections = 512,
    .request_ms = 32000,
    .idle_ms = 95000,
};
