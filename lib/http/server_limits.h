/* How much memory and time the clients of a server may take. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct http_limits {
    size_t header_bytes;     /* A request with more is refused with status 431. */
    size_t body_bytes;       /* A request with more is refused with status 413. */
    size_t total_body_bytes; /* The sum over all connections. */
    size_t connections;

    /* The time for the TLS handshake and the request together, and again for the answer. A request
     * that takes longer is refused with status 408. */
    int64_t request_ms;
    int64_t idle_ms; /* How long a connection stays open between requests. */
};

/* For a server whose requests have no body. */
extern const struct http_limits http_small_limits;

/* For a server that takes admission reviews. */
extern const struct http_limits http_large_limits;
