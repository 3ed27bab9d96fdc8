/* The certificate and key that a server presents. They can be replaced while the server runs, and
 * each handshake uses the current pair. A zeroed identity has no pair yet. */
#pragma once

#include <openssl/ssl.h>
#include <stdbool.h>
#include <uv.h>

#include "base/error.h"

struct tls_identity {
    SSL_CTX *context; /* NULL until there is a good pair. */
    int64_t expires_at;

    /* Private. */
    uint64_t hash;
    char *folder;
    struct timer *recheck;
};

/* Installs a new pair from PEM text: a chain with the leaf first, and its key. After a failure the
 * previous pair stays. */
int tls_identity_set(struct tls_identity *identity, const char *chain, const char *key,
                     struct error *err);

/* Reads tls.crt and tls.key in `folder` now and every 10 seconds, logging what it cannot use. */
void tls_identity_follow(struct tls_identity *identity, uv_loop_t *loop, const char *folder);

void tls_identity_cleanup(struct tls_identity *identity);
