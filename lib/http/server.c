#include "http/server.h"

#include <llhttp.h>
#include <string.h>
#include <sys/queue.h>

#include "base/buffer.h"
#include "base/text.h"
#include "base/timer.h"

struct http_server {
    uv_tcp_t listener;
    llhttp_settings_t settings;
    http_handler handler;
    void *userdata;
    TAILQ_HEAD(, connection) connections;
    size_t connection_count;
};

struct connection {
    uv_tcp_t socket;
    uv_write_t write;
    struct http_server *server;
    struct timer *deadline;
    llhttp_t parser;
    size_t received;
    struct buffer url;
    struct buffer output;
    char input[2048];
    TAILQ_ENTRY(connection) link;
};

static void on_closed(uv_handle_t *handle)
{
    struct connection *connection = handle->data;

    buffer_cleanup(&connection->url);
    buffer_cleanup(&connection->output);
    free(connection);
}

static void connection_close(void *userdata)
{
    struct connection *connection = userdata;

    if (uv_is_closing((uv_handle_t *)&connection->socket))
        return;
    TAILQ_REMOVE(&connection->server->connections, connection, link);
    connection->server->connection_count--;
    timer_free(connection->deadline);
    uv_close((uv_handle_t *)&connection->socket, on_closed);
}

static void on_written(uv_write_t *write, int status)
{
    (void)status;
    connection_close(write->handle->data);
}

static void send_answer(struct connection *connection, struct http_answer answer)
{
    uv_stream_t *stream = (uv_stream_t *)&connection->socket;
    bool wants_body = connection->parser.method != HTTP_HEAD;

    buffer_printf(&connection->output,
                  "HTTP/1.1 %d %s\r\nContent-Type: text/plain; charset=utf-8\r\n"
                  "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
                  answer.status, answer.status == 200 ? "OK" : "Error", strlen(answer.text),
                  wants_body ? answer.text : "");

    uv_buf_t data = uv_buf_init(connection->output.data, (unsigned)connection->output.len);
    uv_read_stop(stream);
    if (uv_write(&connection->write, stream, &data, 1, on_written) < 0)
        connection_close(connection);
}

static struct http_answer route(struct connection *connection)
{
    const char *url = buffer_text(&connection->url);
    CLEANUP(heap) char *path = xstrndup(url, strcspn(url, "?"));

    if (connection->parser.method != HTTP_GET && connection->parser.method != HTTP_HEAD)
        return (struct http_answer){405, "only GET and HEAD are served\n"};
    return connection->server->handler(path, connection->server->userdata);
}

static int on_url(llhttp_t *parser, const char *at, size_t len)
{
    struct connection *connection = parser->data;

    buffer_append(&connection->url, at, len);
    return HPE_OK;
}

static int on_request_complete(llhttp_t *parser)
{
    (void)parser;
    return HPE_PAUSED;
}

static void lend_input(uv_handle_t *handle, size_t suggested, uv_buf_t *ret)
{
    struct connection *connection = handle->data;

    (void)suggested;
    *ret = uv_buf_init(connection->input, sizeof(connection->input));
}

static void on_read(uv_stream_t *stream, ssize_t len, const uv_buf_t *data)
{
    struct connection *connection = stream->data;

    if (len < 0) {
        connection_close(connection);
        return;
    }

    connection->received += (size_t)len;
    llhttp_errno_t result = llhttp_execute(&connection->parser, data->base, (size_t)len);
    if (connection->received > HTTP_SERVER_MAX_REQUEST_BYTES)
        send_answer(connection, (struct http_answer){413, "the request is over 16 KiB\n"});
    else if (result == HPE_PAUSED)
        send_answer(connection, route(connection));
    else if (result != HPE_OK)
        send_answer(connection, (struct http_answer){400, "the request is malformed\n"});
}

static void on_connection(uv_stream_t *listener, int status)
{
    struct http_server *server = listener->data;

    if (status < 0)
        return;
    if (server->connection_count == HTTP_SERVER_MAX_CONNECTIONS)
        connection_close(TAILQ_FIRST(&server->connections));

    struct connection *connection = NEW(struct connection);
    uv_stream_t *stream = (uv_stream_t *)&connection->socket;
    uv_tcp_init(listener->loop, &connection->socket);
    llhttp_init(&connection->parser, HTTP_REQUEST, &server->settings);
    connection->socket.data = connection;
    connection->parser.data = connection;
    connection->server = server;
    connection->deadline = timer_new(listener->loop, connection_close, connection);
    timer_start(connection->deadline, HTTP_SERVER_TIMEOUT_MS);
    TAILQ_INSERT_TAIL(&server->connections, connection, link);
    server->connection_count++;

    if (uv_accept(listener, stream) < 0 || uv_read_start(stream, lend_input, on_read) < 0)
        connection_close(connection);
}

static int bind_host(uv_tcp_t *listener, const char *host, int port)
{
    struct sockaddr_storage address;

    if (uv_ip4_addr(host, port, (struct sockaddr_in *)&address) < 0 &&
        uv_ip6_addr(host, port, (struct sockaddr_in6 *)&address) < 0)
        return UV_EINVAL;
    return uv_tcp_bind(listener, (struct sockaddr *)&address, 0);
}

static int bind_address(uv_tcp_t *listener, const char *address)
{
    const char *colon = strrchr(address, ':');
    int64_t port = 0;

    if (!colon || !text_to_int(colon + 1, 1, UINT16_MAX, &port))
        return UV_EINVAL;

    /* Both families where the kernel has both. */
    if (colon == address) {
        int r = bind_host(listener, "::", (int)port);
        return r < 0 ? bind_host(listener, "0.0.0.0", (int)port) : r;
    }

    size_t bracket = address[0] == '[' && colon[-1] == ']';
    CLEANUP(heap) char *host = xstrndup(address + bracket, (size_t)(colon - address) - 2 * bracket);
    return bind_host(listener, text_equal(host, "localhost") ? "127.0.0.1" : host, (int)port);
}

int http_server_start(uv_loop_t *loop, const char *address, http_handler handler, void *userdata,
                      struct http_server **ret, struct error *err)
{
    struct http_server *server = NEW(struct http_server);

    uv_tcp_init(loop, &server->listener);
    server->listener.data = server;
    server->handler = handler;
    server->userdata = userdata;
    TAILQ_INIT(&server->connections);
    llhttp_settings_init(&server->settings);
    server->settings.on_url = on_url;
    server->settings.on_message_complete = on_request_complete;

    int r = bind_address(&server->listener, address);
    if (r == 0)
        r = uv_listen((uv_stream_t *)&server->listener, SOMAXCONN, on_connection);
    if (r < 0) {
        http_server_free(server);
        return error_set(err, r, "cannot listen on \"%s\": %s", address,
                         r == UV_EINVAL ? "expected [address]:port" : uv_strerror(r));
    }

    *ret = server;
    return 0;
}

void http_server_free(struct http_server *server)
{
    if (!server)
        return;
    while (!TAILQ_EMPTY(&server->connections))
        connection_close(TAILQ_FIRST(&server->connections));
    uv_close((uv_handle_t *)&server->listener, handle_free_data);
}
