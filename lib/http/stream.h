/* A server's TCP connection that may have TLS on it. Its owner sees only plain bytes. */
#pragma once

#include <openssl/ssl.h>
#include <stdbool.h>
#include <uv.h>

#include "base/buffer.h"

struct stream;

/* None of these runs before the call that causes it has returned, or after stream_close(). */
struct stream_callbacks {
    void (*on_input)(void *userdata); /* The input has grown. */
    void (*on_sent)(void *userdata);
    void (*on_broken)(void *userdata);
};

/* `tls` may be NULL. Appends to `input`, which it borrows. NULL if the client is gone already. */
struct stream *stream_accept(uv_stream_t *listener, SSL_CTX *tls, struct buffer *input,
                             const struct stream_callbacks *callbacks, void *userdata);

void stream_set_reading(struct stream *stream, bool reading);

/* Copies `data`. With `report`, `on_sent` follows. */
void stream_send(struct stream *stream, const struct buffer *data, bool report);

/* Consumes `stream`. */
void stream_close(struct stream *stream);
