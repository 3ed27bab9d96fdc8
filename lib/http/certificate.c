#include "http/certificate.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "base/buffer.h"
#include "base/random.h"
#include "base/text.h"

/* Certificates are backdated, so that a client whose clock is behind accepts them at once. */
enum {
    BACKDATE_SECONDS = 3600
};

static void bio_cleanup(BIO **bio)
{
    BIO_free(*bio);
}

static void x509_cleanup(X509 **certificate)
{
    X509_free(*certificate);
}

static void private_key_cleanup(EVP_PKEY **key)
{
    EVP_PKEY_free(*key);
}

static BIO *reader_of(const char *text)
{
    return BIO_new_mem_buf(text_or(text, ""), -1);
}

int key_pair_parse(const char *chain, const char *key, struct key_pair *pair, struct error *err)
{
    CLEANUP(bio) BIO *certificates = reader_of(chain);
    CLEANUP(bio) BIO *key_text = reader_of(key);
    char no_password[] = ""; /* Keeps OpenSSL from asking at the terminal. */
    X509 *issuer = NULL;
    struct tm expiry = {0};

    pair->leaf = PEM_read_bio_X509(certificates, NULL, NULL, no_password);
    pair->key = PEM_read_bio_PrivateKey(key_text, NULL, NULL, no_password);
    pair->issuers = sk_X509_new_null();
    while ((issuer = PEM_read_bio_X509(certificates, NULL, NULL, no_password)))
        sk_X509_push(pair->issuers, issuer);

    bool matches = pair->leaf && pair->key && X509_check_private_key(pair->leaf, pair->key) == 1;
    ERR_clear_error();
    if (!pair->leaf || !pair->key)
        return error_set(err, -EINVAL, "the %s is not PEM", pair->leaf ? "key" : "certificate");
    if (!matches)
        return error_set(err, -EINVAL, "the key is not the certificate's");

    ASN1_TIME_to_tm(X509_get0_notAfter(pair->leaf), &expiry);
    pair->expires_at = timegm(&expiry);
    return 0;
}

void key_pair_cleanup(struct key_pair *pair)
{
    X509_free(pair->leaf);
    sk_X509_pop_free(pair->issuers, X509_free);
    EVP_PKEY_free(pair->key);
}

static X509 *begin_certificate(const char *role, EVP_PKEY *key, int64_t now, int64_t lifetime)
{
    X509 *certificate = X509_new();
    uint64_t serial = random_u64() >> 1;
    CLEANUP(heap) char *name = xasprintf("%s %llx", role, (unsigned long long)serial);

    X509_set_version(certificate, X509_VERSION_3);
    ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial);
    ASN1_TIME_set(X509_getm_notBefore(certificate), now - BACKDATE_SECONDS);
    ASN1_TIME_set(X509_getm_notAfter(certificate), now + lifetime);
    X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                               (const unsigned char *)name, -1, -1, 0);
    X509_set_pubkey(certificate, key);
    return certificate;
}

static void add_extension(X509 *certificate, X509 *issuer, int id, const char *value)
{
    X509V3_CTX context;

    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, id, value);
    if (extension)
        X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
}

static void sign(X509 *certificate, X509 *issuer, EVP_PKEY *issuer_key)
{
    X509_set_issuer_name(certificate, X509_get_subject_name(issuer));
    add_extension(certificate, issuer, NID_subject_key_identifier, "hash");
    add_extension(certificate, issuer, NID_authority_key_identifier, "keyid");
    if (X509_sign(certificate, issuer_key, EVP_sha256()) == 0)
        abort();
}

/* Encodes `certificate`, or `key` if the certificate is NULL. */
static const char *to_pem(X509 *certificate, EVP_PKEY *key, struct arena *arena)
{
    CLEANUP(bio) BIO *output = BIO_new(BIO_s_mem());
    char *text = NULL;

    if (certificate)
        PEM_write_bio_X509(output, certificate);
    else
        PEM_write_bio_PrivateKey(output, key, NULL, NULL, 0, NULL, NULL);

    long len = BIO_get_mem_data(output, &text);
    return arena_strndup(arena, text, (size_t)len);
}

struct issued_certificate certificate_issue(const char *const *names, int64_t now, int64_t lifetime,
                                            struct arena *arena)
{
    CLEANUP(private_key) EVP_PKEY *authority_key = EVP_EC_gen("P-256");
    CLEANUP(private_key) EVP_PKEY *key = EVP_EC_gen("P-256");
    CLEANUP(x509) X509 *authority = begin_certificate("authority", authority_key, now, lifetime);
    CLEANUP(x509) X509 *leaf = begin_certificate("server", key, now, lifetime);
    CLEANUP(buffer) struct buffer alternatives = {0};

    add_extension(authority, authority, NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
    add_extension(authority, authority, NID_key_usage, "critical,keyCertSign");
    sign(authority, authority, authority_key);

    for (; *names; names++) {
        buffer_separate(&alternatives, ",");
        buffer_printf(&alternatives, "DNS:%s", *names);
    }
    add_extension(leaf, authority, NID_subject_alt_name, buffer_text(&alternatives));
    add_extension(leaf, authority, NID_key_usage, "critical,digitalSignature");
    add_extension(leaf, authority, NID_ext_key_usage, "serverAuth");
    sign(leaf, authority, authority_key);

    return (struct issued_certificate){to_pem(authority, NULL, arena), to_pem(leaf, NULL, arena),
                                       to_pem(NULL, key, arena)};
}

int64_t certificate_expiry(const struct issued_certificate *issued, const char *const *names)
{
    CLEANUP(key_pair) struct key_pair pair = {0};
    CLEANUP(bio) BIO *authority_text = reader_of(issued->authority);
    CLEANUP(x509) X509 *authority = PEM_read_bio_X509(authority_text, NULL, NULL, "");
    struct error ignored;

    bool is_valid = key_pair_parse(issued->certificate, issued->key, &pair, &ignored) == 0 &&
                    authority && X509_verify(pair.leaf, X509_get0_pubkey(authority)) == 1;
    for (; is_valid && *names; names++)
        is_valid = X509_check_host(pair.leaf, *names, 0, 0, NULL) == 1;

    ERR_clear_error();
    return is_valid ? pair.expires_at : 0;
}
