#include "http/connection.h"

#include <string.h>

#include "base/text.h"
#include "base/timer.h"
#include "http/request_reader.h"
#include "http/stream.h"

/* How long a connection stays open after a refusal. Closing a socket with unread input resets it,
 * and the client might then never see the refusal. */
enum {
    LINGER_MS = 1000
};

/* A new connection starts in READING. Each state has a deadline that ends the connection.
 *
 *   IDLE -> READING -> HANDLING -> ANSWERING -> IDLE, or closed without keep-alive
 *              |
 *              +-----> REFUSING -> closed
 */
enum connection_state {
    IDLE,
    READING,
    HANDLING,
    ANSWERING,
    REFUSING
};

struct http_connection {
    struct connection_pool *pool;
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

/* Records that the connection now holds `bytes` of body, in the pool's total too. */
static void count_body(struct http_connection *connection, size_t bytes)
{
    connection->pool->body_bytes += bytes - connection->counted_body_bytes;
    connection->counted_body_bytes = bytes;
}

static void connection_close(void *userdata)
{
    struct http_connection *connection = userdata;

    if (connection->exchange)
        connection->exchange->connection = NULL;
    count_body(connection, 0);
    TAILQ_REMOVE(&connection->pool->connections, connection, link);
    connection->pool->connection_count--;
    stream_close(connection->stream);
    timer_free(connection->deadline);
    request_reader_cleanup(&connection->reader);
    buffer_cleanup(&connection->input);
    free(connection);
}

/* The connection to drop when the pool is out of connections or, with `with_body`, out of memory
 * for bodies. An idle connection is the last choice: it is probably the API server's, which does
 * not retry a request that meets a closing connection. */
static struct http_connection *find_slowest(struct connection_pool *pool, bool with_body)
{
    struct http_connection *connection = NULL;

    TAILQ_FOREACH(connection, &pool->connections, link)
    {
        if (with_body ? connection->counted_body_bytes > 0 : connection->state != IDLE)
            return connection;
    }
    return TAILQ_FIRST(&pool->connections);
}

static void enter_state(struct http_connection *connection, enum connection_state state)
{
    const struct http_limits *limits = connection->pool->limits;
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
    const struct http_limits *limits = connection->pool->limits;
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
    enter_state(connection, REFUSING);
    send_answer(connection, status, HTTP_TEXT, text, false);
}

void connection_answer(struct http_connection *connection, int status, const char *content_type,
                       const char *body)
{
    bool head_only = text_equal(connection->exchange->method, "HEAD");

    connection->exchange = NULL;
    connection->keep_alive &= !connection->pool->winding_down;
    count_body(connection, 0);
    enter_state(connection, ANSWERING);
    send_answer(connection, status, content_type, body, head_only);
}

static void call_handler(struct http_connection *connection)
{
    const struct connection_pool *pool = connection->pool;

    connection->keep_alive = connection->reader.keep_alive;
    connection->exchange = request_reader_take(&connection->reader);
    connection->exchange->connection = connection;
    enter_state(connection, HANDLING);
    pool->handle(connection->exchange, pool->userdata);
}

static void make_room_for_bodies(struct connection_pool *pool)
{
    while (pool->body_bytes > pool->limits->total_body_bytes) {
        struct http_connection *victim = find_slowest(pool, true);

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
    struct connection_pool *pool = connection->pool;

    if (connection->state == REFUSING) {
        buffer_cleanup(&connection->input);
        return;
    }
    if (connection->state == IDLE) {
        TAILQ_REMOVE(&pool->connections, connection, link);
        TAILQ_INSERT_TAIL(&pool->connections, connection, link);
        enter_state(connection, READING);
    }

    int result = request_reader_feed(&connection->reader, &connection->input);
    count_body(connection, connection->reader.body.len);
    if (result == REQUEST_COMPLETE)
        call_handler(connection);
    else if (result != REQUEST_INCOMPLETE)
        refuse(connection, result);
    else if (connection->reader.wants_continue)
        send_continue(connection);
    make_room_for_bodies(pool);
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
    enter_state(connection, IDLE);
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

void connection_pool_accept(struct connection_pool *pool, uv_stream_t *listener)
{
    static const struct stream_callbacks callbacks = {on_input, on_sent, connection_close};
    const struct tls_identity *identity = pool->identity;
    struct http_connection *connection = NEW(struct http_connection);

    connection->stream = stream_accept(listener, identity ? identity->context : NULL,
                                       &connection->input, &callbacks, connection);

    /* A TLS server that has no certificate yet turns clients away, rather than speak plain text. */
    if (connection->stream && identity && !identity->context)
        stream_close(STEAL(connection->stream));
    if (!connection->stream) {
        free(connection);
        return;
    }

    if (pool->connection_count == pool->limits->connections)
        connection_close(find_slowest(pool, false));
    TAILQ_INSERT_TAIL(&pool->connections, connection, link);
    pool->connection_count++;

    connection->pool = pool;
    connection->deadline = timer_new(listener->loop, on_deadline, connection);
    request_reader_init(&connection->reader, pool->limits);
    enter_state(connection, READING);
}

void connection_pool_close(struct connection_pool *pool)
{
    while (!TAILQ_EMPTY(&pool->connections))
        connection_close(TAILQ_FIRST(&pool->connections));
}

bool connection_pool_busy(const struct connection_pool *pool)
{
    const struct http_connection *connection = NULL;

    TAILQ_FOREACH(connection, &pool->connections, link)
    {
        if (connection->state == HANDLING || connection->state == ANSWERING ||
            (connection->state == READING && connection->reader.fed > 0))
            return true;
    }
    return false;
}
