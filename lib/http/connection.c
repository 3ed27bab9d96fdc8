#include "http/connection.h"

#include <string.h>

#include "base/text.h"
#include "base/timer.h"
#include "http/request_reader.h"
#include "http/stream.h"

/* Closing with input unread resets the connection, and the client may lose the refusal. */
enum {
    LINGER_MS = 1000
};

enum connection_state {
    IDLE,
    READING,
    HANDLING,
    ANSWERING,
    REFUSING
};

struct http_connection {
    struct http_server *server;
    struct stream *stream;
    struct timer *deadline;
    enum connection_state state;
    struct buffer input;
    struct request_reader reader;
    size_t counted_body_bytes;
    struct http_exchange *exchange; /* While HANDLING. */
    bool keep_alive;
    TAILQ_ENTRY(http_connection) link;
};

static void count_body(struct http_connection *connection, size_t bytes)
{
    connection->server->body_bytes += bytes - connection->counted_body_bytes;
    connection->counted_body_bytes = bytes;
}

static void connection_close(void *userdata)
{
    struct http_connection *connection = userdata;

    if (connection->exchange)
        connection->exchange->connection = NULL;
    count_body(connection, 0);
    TAILQ_REMOVE(&connection->server->connections, connection, link);
    connection->server->connection_count--;
    stream_close(connection->stream);
    timer_free(connection->deadline);
    request_reader_cleanup(&connection->reader);
    buffer_cleanup(&connection->input);
    free(connection);
}

/* A connection that has been served and is idle goes last: it is probably the API server's, which
 * does not retry a request that meets a closing connection. */
static struct http_connection *slowest(struct http_server *server, bool with_body)
{
    struct http_connection *connection = NULL;

    TAILQ_FOREACH(connection, &server->connections, link)
    {
        if (with_body ? connection->counted_body_bytes > 0 : connection->state != IDLE)
            return connection;
    }
    return TAILQ_FIRST(&server->connections);
}

static void enter(struct http_connection *connection, enum connection_state state)
{
    const struct http_limits *limits = connection->server->options.limits;
    int64_t limit_ms = state == IDLE ? limits->idle_ms : limits->request_ms;

    connection->state = state;
    stream_set_reading(connection->stream, state != HANDLING && state != ANSWERING);
    timer_start(connection->deadline, state == REFUSING ? LINGER_MS : limit_ms);
}

static void send_answer(struct http_connection *connection, int status, const char *content_type,
                        const char *body, bool head_only)
{
    CLEANUP(buffer) struct buffer output = {0};

    buffer_printf(&output, "HTTP/1.1 %d %s\r\n", status, status == 200 ? "OK" : "Error");
    buffer_printf(&output, "Content-Type: %s\r\nContent-Length: %zu\r\n", content_type,
                  strlen(body));
    if (status == 401)
        buffer_printf(&output, "WWW-Authenticate: Bearer\r\n");
    if (!connection->keep_alive)
        buffer_printf(&output, "Connection: close\r\n");
    buffer_printf(&output, "\r\n%s", head_only ? "" : body);
    stream_send(connection->stream, &output, true);
}

static void refuse(struct http_connection *connection, int status)
{
    const struct http_limits *limits = connection->server->options.limits;
    char text[96] = "the request is malformed\n";

    if (status == 431)
        text_format(text, sizeof(text), "the headers are over %zu bytes\n", limits->header_bytes);
    else if (status == 413)
        text_format(text, sizeof(text), "the body is over %zu bytes\n", limits->body_bytes);
    else if (status == 408)
        text_format(text, sizeof(text), "the request took over %d ms\n", (int)limits->request_ms);
    else if (status == 503)
        text_format(text, sizeof(text), "too many large requests at once\n");

    request_reader_cleanup(&connection->reader);
    count_body(connection, 0);
    connection->keep_alive = false;
    enter(connection, REFUSING);
    send_answer(connection, status, HTTP_TEXT, text, false);
}

void http_answer(struct http_exchange *exchange, int status, const char *content_type,
                 const char *body)
{
    struct http_connection *connection = exchange->connection;

    if (connection) {
        connection->exchange = NULL;
        connection->keep_alive &= !connection->server->winding_down;
        count_body(connection, 0);
        enter(connection, ANSWERING);
        send_answer(connection, status, content_type, body, text_equal(exchange->method, "HEAD"));
    }
    http_exchange_free(exchange);
}

static void hand_over(struct http_connection *connection)
{
    const struct http_server_options *options = &connection->server->options;

    connection->keep_alive = connection->reader.keep_alive;
    connection->exchange = request_reader_take(&connection->reader);
    connection->exchange->connection = connection;
    enter(connection, HANDLING);
    options->handle(connection->exchange, options->userdata);
}

static void make_room_for_bodies(struct http_server *server)
{
    while (server->body_bytes > server->options.limits->total_body_bytes) {
        struct http_connection *victim = slowest(server, true);

        if (victim->state == READING)
            refuse(victim, 503);
        else
            connection_close(victim);
    }
}

static void send_continue(struct http_connection *connection)
{
    CLEANUP(buffer) struct buffer output = {0};

    connection->reader.wants_continue = false;
    buffer_printf(&output, "HTTP/1.1 100 Continue\r\n\r\n");
    stream_send(connection->stream, &output, false);
}

static void on_input(void *userdata)
{
    struct http_connection *connection = userdata;
    struct http_server *server = connection->server;

    if (connection->state == REFUSING) {
        buffer_cleanup(&connection->input);
        return;
    }
    if (connection->state == IDLE) {
        TAILQ_REMOVE(&server->connections, connection, link);
        TAILQ_INSERT_TAIL(&server->connections, connection, link);
        enter(connection, READING);
    }

    int result = request_reader_feed(&connection->reader, &connection->input);
    count_body(connection, connection->reader.body.len);
    if (result == REQUEST_COMPLETE)
        hand_over(connection);
    else if (result != REQUEST_INCOMPLETE)
        refuse(connection, result);
    else if (connection->reader.wants_continue)
        send_continue(connection);
    make_room_for_bodies(server);
}

static void on_sent(void *userdata)
{
    struct http_connection *connection = userdata;

    if (connection->state != ANSWERING)
        return;
    if (!connection->keep_alive) {
        connection_close(connection);
        return;
    }
    enter(connection, IDLE);
    if (connection->input.len > 0)
        on_input(connection);
}

static void on_deadline(void *userdata)
{
    struct http_connection *connection = userdata;

    if (connection->state == READING && connection->reader.fed > 0)
        refuse(connection, 408);
    else
        connection_close(connection);
}

void http_connection_accept(struct http_server *server)
{
    static const struct stream_callbacks callbacks = {on_input, on_sent, connection_close};
    const struct tls_identity *identity = server->options.identity;
    struct http_connection *connection = NEW(struct http_connection);

    connection->stream =
        stream_accept((uv_stream_t *)&server->listener, identity ? identity->context : NULL,
                      &connection->input, &callbacks, connection);

    /* With no certificate yet, the alternative would be plain text. */
    if (connection->stream && identity && !identity->context)
        stream_close(STEAL(connection->stream));
    if (!connection->stream) {
        free(connection);
        return;
    }

    if (server->connection_count == server->options.limits->connections)
        connection_close(slowest(server, false));
    TAILQ_INSERT_TAIL(&server->connections, connection, link);
    server->connection_count++;

    connection->server = server;
    connection->deadline = timer_new(server->listener.loop, on_deadline, connection);
    request_reader_init(&connection->reader, server->options.limits);
    enter(connection, READING);
}

void http_connections_close(struct http_server *server)
{
    while (!TAILQ_EMPTY(&server->connections))
        connection_close(TAILQ_FIRST(&server->connections));
}

bool http_connections_busy(const struct http_server *server)
{
    const struct http_connection *connection = NULL;

    TAILQ_FOREACH(connection, &server->connections, link)
    {
        if (connection->state == HANDLING || connection->state == ANSWERING ||
            (connection->state == READING && connection->reader.fed > 0))
            return true;
    }
    return false;
}
