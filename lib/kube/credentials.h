/* The token and certificates to use right now. Files are read again as they age, so that rotation
 * needs no restart; one that is unreadable or empty leaves its last content in use. */
#pragma once

#include <uv.h>

#include "http/client.h"
#include "kube/config.h"

struct kube_credentials;

/* A credential plugin has finished. `failure` is NULL if the credentials are ready. */
typedef void (*kube_credentials_cb)(const char *failure, void *userdata);

/* Borrows `config` and `userdata`. Fails if a file cannot be read. The caller owns `*ret`. */
int kube_credentials_new(uv_loop_t *loop, const struct kube_config *config,
                         kube_credentials_cb settled, void *userdata, struct kube_credentials **ret,
                         struct error *err);
void kube_credentials_free(struct kube_credentials *credentials);

/* Brings the credentials up to date. False means that a plugin runs, and `settled` follows. */
bool kube_credentials_refresh(struct kube_credentials *credentials, int64_t now_ms);

/* Call this when authentication fails in either direction. The next refresh reloads everything. */
void kube_credentials_expire(struct kube_credentials *credentials);

/* Borrowed until the next refresh. The token may be NULL. */
const char *kube_credentials_token(const struct kube_credentials *credentials);
struct http_tls kube_credentials_tls(const struct kube_credentials *credentials);
