/* Issues a server's own certificates, in a Secret that every replica watches, and keeps the
 * caBundle of the webhook configurations current. Writes are guarded, so replicas may race. */
#pragma once

#include "http/identity.h"
#include "kube/client.h"

struct serving_cert;

struct serving_cert_options {
    const char *namespace;
    const char *secret;        /* The Secret must exist, and may be empty. */
    const char *configuration; /* The name of the mutating and of the validating one. */
    const char *const *names;  /* Ends with NULL. */
    int64_t lifetime_seconds;
};

/* Keeps `identity` current. Borrows it, `client` and what `options` points to. It writes nothing
 * until it is activated. The caller owns the result. */
struct serving_cert *serving_cert_start(struct kube_client *client, struct tls_identity *identity,
                                        const struct serving_cert_options *options);

void serving_cert_set_active(struct serving_cert *cert, bool active);

/* Whether the API server has been told to trust the current certificate. */
bool serving_cert_trusted(const struct serving_cert *cert);

/* Consumes `cert`, which may be NULL. */
void serving_cert_free(struct serving_cert *cert);
