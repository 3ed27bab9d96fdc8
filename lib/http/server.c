#include "http/server.h"

#include <string.h>

#include "base/text.h"
#include "base/timer.h"
#include "http/connection.h"

struct http_server {
    uv_tcp_t listener;
    struct connection_pool pool;
};

static void on_connection(uv_stream_t *listener, int status)
{
    struct http_server *server = listener->data;

    if (status == 0)
        connection_pool_accept(&server->pool, listener);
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

    /* An address without a host means every IPv6 and IPv4 address. A kernel without IPv6 refuses
     * "::". */
    if (colon == address) {
        int r = bind_host(listener, "::", (int)port);
        return r < 0 ? bind_host(listener, "0.0.0.0", (int)port) : r;
    }

    size_t bracket = address[0] == '[' && colon[-1] == ']';
    CLEANUP(heap) char *host = xstrndup(address + bracket, (size_t)(colon - address) - 2 * bracket);
    return bind_host(listener, text_equal(host, "localhost") ? "127.0.0.1" : host, (int)port);
}

int http_server_start(uv_loop_t *loop, const struct http_server_options *options,
                      struct http_server **ret, struct error *err)
{
    struct http_server *server = NEW(struct http_server);

    uv_tcp_init(loop, &server->listener);
    server->listener.data = server;
    server->pool = (struct connection_pool){
        .identity = options->identity,
        .limits = options->limits,
        .handle = options->handle,
        .userdata = options->userdata,
    };
    TAILQ_INIT(&server->pool.connections);

    int r = bind_address(&server->listener, options->address);
    if (r == 0)
        r = uv_listen((uv_stream_t *)&server->listener, SOMAXCONN, on_connection);
    if (r < 0) {
        http_server_free(server);
        return error_set(err, r, "cannot listen on \"%s\": %s", options->address,
                         r == UV_EINVAL ? "expected [address]:port" : uv_strerror(r));
    }

    *ret = server;
    return 0;
}

void http_answer(struct http_exchange *exchange, int status, const char *content_type,
                 const char *body)
{
    if (exchange->connection)
        connection_answer(exchange->connection, status, content_type, body);
    http_exchange_free(exchange);
}

void http_server_wind_down(struct http_server *server)
{
    if (server)
        server->pool.winding_down = true;
}

bool http_server_busy(const struct http_server *server)
{
    return server && connection_pool_busy(&server->pool);
}

void http_server_free(struct http_server *server)
{
    if (!server)
        return;
    connection_pool_close(&server->pool);
    uv_close((uv_handle_t *)&server->listener, handle_free_data);
}
