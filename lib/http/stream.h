/* A server's TCP connection, with or without TLS. Its owner sees only the decrypted bytes. */
#pragma once

#include <openssl/ssl.h>
#include <stdbool.h>
#include <uv.h>

#include "base/buffer.h"

struct stream;

/* The callbacks run from the loop, never from inside the functions below, and never after
 * stream_close(). */
struct stream_callbacks {
    void (*on_input)(void *userdata); /* The input has grown. */
    void (*on_sent)(void *userdata);
    void (*on_broken)(void *userdata);
};

/* Accepts a client; `tls` is NULL for plain TCP. The stream borrows `input` and appends what it
 * receives. Returns NULL if the client has already disconnected. */
struct stream *stream_accept(uv_stream_t *listener, SSL_CTX *tls, struct buffer *input,
                             const struct stream_callbacks *callbacks, void *userdata);

void stream_set_reading(struct stream *stream, bool reading);

/* Copies `data`. If `report` is true, `on_sent` runs once the data has been written. */
void stream_send(struct stream *stream, const struct buffer *data, bool report);

/* Consumes `stream`. */
void stream_close(struct stream *stream);
