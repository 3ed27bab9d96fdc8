/* Reading and issuing serving certificates. No I/O. */
#pragma once

#include <openssl/x509.h>

#include "base/arena.h"
#include "base/error.h"

/* A parsed certificate chain and its key. The struct owns all three objects. */
struct key_pair {
    X509 *leaf;
    STACK_OF(X509) * issuers;
    EVP_PKEY *key;
    int64_t expires_at;
};

/* Fails unless the key is the leaf's. `pair` starts zeroed; clean it up even after a failure. */
int key_pair_parse(const char *chain, const char *key, struct key_pair *pair, struct error *err);
void key_pair_cleanup(struct key_pair *pair);

/* Each member is PEM text. */
struct issued_certificate {
    const char *authority;
    const char *certificate;
    const char *key;
};

/* Issues a certificate for the DNS names in `names`, which ends with NULL, under a new authority.
 * The authority's key is thrown away, so it can sign nothing else. The arena owns the result. */
struct issued_certificate certificate_issue(const char *const *names, int64_t now, int64_t lifetime,
                                            struct arena *arena);

/* When the certificate expires, in Unix seconds. Returns 0 unless the three parts of `issued`, any
 * of which may be NULL, belong together and cover `names`. */
int64_t certificate_expiry(const struct issued_certificate *issued, const char *const *names);
