/* Reading and issuing serving certificates. No I/O. */
#pragma once

#include <openssl/x509.h>

#include "base/arena.h"
#include "base/error.h"

/* Owns what it points to. */
struct key_pair {
    X509 *leaf;
    STACK_OF(X509) * issuers;
    EVP_PKEY *key;
    int64_t expires_at;
};

/* Fails unless the key is the leaf's. `pair` starts zeroed; clean it up even after a failure. */
int key_pair_parse(const char *chain, const char *key, struct key_pair *pair, struct error *err);
void key_pair_cleanup(struct key_pair *pair);

/* PEM. */
struct issued_certificate {
    const char *authority;
    const char *certificate;
    const char *key;
};

/* A certificate for `names`, which ends with NULL, under an authority of its own. The authority's
 * key is thrown away, so it can sign nothing else. The arena owns the result. */
struct issued_certificate certificate_issue(const char *const *names, int64_t now, int64_t lifetime,
                                            struct arena *arena);

/* When it expires; 0 unless all three parts belong together and cover `names`. Any may be NULL. */
int64_t certificate_expiry(const struct issued_certificate *issued, const char *const *names);
