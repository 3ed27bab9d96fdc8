#include "http/identity.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "base/timer.h"
#include "http/certificate.h"

#define RECHECK_MS (10 * SECOND_MS)

enum {
    MAX_PEM_BYTES = 1 << 20
};

static SSL_CTX *new_context(const struct key_pair *pair)
{
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());

    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    if (SSL_CTX_use_cert_and_key(context, pair->leaf, pair->key, pair->issuers, true) == 1)
        return context;
    SSL_CTX_free(context);
    return NULL;
}

int tls_identity_set(struct tls_identity *identity, const char *chain, const char *key,
                     struct error *err)
{
    CLEANUP(key_pair) struct key_pair pair = {0};
    uint64_t hash = text_hash(chain) ^ text_hash(key);

    if (identity->context && hash == identity->hash)
        return 0;
    if (key_pair_parse(chain, key, &pair, err) < 0)
        return error_code(err);
    if (pair.expires_at <= clock_wall_seconds())
        return error_set(err, -EINVAL, "the certificate has expired");

    SSL_CTX *context = new_context(&pair);
    if (!context)
        return error_set(err, -EINVAL, "OpenSSL refuses the pair; is the key too weak?");

    SSL_CTX_free(identity->context);
    identity->context = context;
    identity->expires_at = pair.expires_at;
    identity->hash = hash;
    LOG(INFO, "serving a new certificate",
        {"expires", timestamp_from_seconds(pair.expires_at).text});
    return 0;
}

static int read_pem_file(const char *folder, const char *name, char **ret, struct error *err)
{
    CLEANUP(heap) char *path = xasprintf("%s/%s", folder, name);

    return file_read(path, MAX_PEM_BYTES, ret, NULL, err);
}

static void recheck(void *userdata)
{
    struct tls_identity *identity = userdata;
    CLEANUP(heap) char *chain = NULL;
    CLEANUP(heap) char *key = NULL;
    struct error err;

    if (read_pem_file(identity->folder, "tls.crt", &chain, &err) < 0 ||
        read_pem_file(identity->folder, "tls.key", &key, &err) < 0 ||
        tls_identity_set(identity, chain, key, &err) < 0)
        LOG(WARN, "ignoring a certificate", {"folder", identity->folder},
            {"error", error_text(&err)});
    timer_start(identity->recheck, RECHECK_MS);
}

void tls_identity_follow(struct tls_identity *identity, uv_loop_t *loop, const char *folder)
{
    identity->folder = xstrdup(folder);
    identity->recheck = timer_new(loop, recheck, identity);
    recheck(identity);
}

void tls_identity_cleanup(struct tls_identity *identity)
{
    SSL_CTX_free(identity->context);
    timer_free(identity->recheck);
    free(identity->folder);
    *identity = (struct tls_identity){0};
}
