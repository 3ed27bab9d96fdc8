#include "http/stream.h"

#include <openssl/err.h>

enum {
    CHUNK_BYTES = 16384,
    MAX_UNSENT_HANDSHAKE_BYTES = 1 << 20
};

struct stream {
    uv_tcp_t socket;
    SSL *tls;
    struct buffer *input;
    const struct stream_callbacks *callbacks;
    void *userdata;
};

struct write {
    uv_write_t request;
    struct buffer data;
    bool report;
};

static void on_written(uv_write_t *request, int status)
{
    struct write *write = request->data;
    const struct stream *stream = request->handle->data;

    if (!uv_is_closing((uv_handle_t *)request->handle)) {
        if (status < 0)
            stream->callbacks->on_broken(stream->userdata);
        else if (write->report)
            stream->callbacks->on_sent(stream->userdata);
    }
    buffer_cleanup(&write->data);
    free(write);
}

/* Consumes `data`. If the write cannot even begin, the owner's deadline ends the connection. */
static void write_raw(struct stream *stream, struct buffer data, bool report)
{
    struct write *write = NEW(struct write);
    uv_buf_t bytes = uv_buf_init(data.data, (unsigned)data.len);

    *write = (struct write){.request.data = write, .data = data, .report = report};
    if (data.len == 0 ||
        uv_write(&write->request, (uv_stream_t *)&stream->socket, &bytes, 1, on_written) < 0) {
        buffer_cleanup(&write->data);
        free(write);
    }
}

static void flush_tls(struct stream *stream, bool report)
{
    struct buffer data = {0};
    char chunk[CHUNK_BYTES];
    int len = 0;

    while ((len = BIO_read(SSL_get_wbio(stream->tls), chunk, sizeof(chunk))) > 0)
        buffer_append(&data, chunk, (size_t)len);
    write_raw(stream, data, report);
}

static bool decrypt(struct stream *stream, const char *data, size_t len)
{
    char chunk[CHUNK_BYTES];
    int plain_len = 0;

    /* OpenSSL's error queue is shared with libcurl, and stale entries would mislead
     * SSL_get_error(). */
    ERR_clear_error();
    BIO_write(SSL_get_rbio(stream->tls), data, (int)len);
    while ((plain_len = SSL_read(stream->tls, chunk, sizeof(chunk))) > 0)
        buffer_append(stream->input, chunk, (size_t)plain_len);

    bool healthy = SSL_get_error(stream->tls, plain_len) == SSL_ERROR_WANT_READ;
    ERR_clear_error();
    flush_tls(stream, false);

    /* The queue needs a limit, because a client can provoke replies, such as key updates, and never
     * read them. */
    return healthy && stream->socket.write_queue_size < MAX_UNSENT_HANDSHAKE_BYTES;
}

/* All streams can share one buffer: there is one thread, and each read is consumed before the next
 * begins. */
static void provide_read_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *ret)
{
    static char chunk[CHUNK_BYTES];

    (void)handle;
    (void)suggested;
    *ret = uv_buf_init(chunk, sizeof(chunk));
}

static void on_read(uv_stream_t *socket, ssize_t len, const uv_buf_t *data)
{
    struct stream *stream = socket->data;

    if (len < 0 || (stream->tls && !decrypt(stream, data->base, (size_t)len))) {
        stream->callbacks->on_broken(stream->userdata);
        return;
    }
    if (!stream->tls)
        buffer_append(stream->input, data->base, (size_t)len);
    if (stream->input->len > 0)
        stream->callbacks->on_input(stream->userdata);
}

struct stream *stream_accept(uv_stream_t *listener, SSL_CTX *tls, struct buffer *input,
                             const struct stream_callbacks *callbacks, void *userdata)
{
    struct stream *stream = NEW(struct stream);

    uv_tcp_init(listener->loop, &stream->socket);
    stream->socket.data = stream;
    stream->input = input;
    stream->callbacks = callbacks;
    stream->userdata = userdata;
    if (uv_accept(listener, (uv_stream_t *)&stream->socket) < 0) {
        stream_close(stream);
        return NULL;
    }

    uv_tcp_nodelay(&stream->socket, true);
    if (tls) {
        stream->tls = SSL_new(tls);
        SSL_set_bio(stream->tls, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
        SSL_set_accept_state(stream->tls);
    }
    stream_set_reading(stream, true);
    return stream;
}

void stream_set_reading(struct stream *stream, bool reading)
{
    if (reading)
        uv_read_start((uv_stream_t *)&stream->socket, provide_read_buffer, on_read);
    else
        uv_read_stop((uv_stream_t *)&stream->socket);
}

void stream_send(struct stream *stream, const struct buffer *data, bool report)
{
    if (stream->tls) {
        SSL_write(stream->tls, data->data, (int)data->len);
        ERR_clear_error();
        flush_tls(stream, report);
        return;
    }

    struct buffer copy = {0};
    buffer_append(&copy, data->data, data->len);
    write_raw(stream, copy, report);
}

static void on_closed(uv_handle_t *handle)
{
    struct stream *stream = handle->data;

    SSL_free(stream->tls);
    free(stream);
}

void stream_close(struct stream *stream)
{
    if (stream->tls && SSL_is_init_finished(stream->tls)) {
        SSL_shutdown(stream->tls);
        ERR_clear_error();
        flush_tls(stream, false);
    }
    uv_close((uv_handle_t *)&stream->socket, on_closed);
}
