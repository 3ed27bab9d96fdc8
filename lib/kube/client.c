#include "kube/client.h"

#include <string.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/rate.h"
#include "base/text.h"
#include "base/timer.h"
#include "kube/credentials.h"
#include "kube/metrics.h"

/* The API server gives up on a request after 34 s. */
#define DEFAULT_TIMEOUT_MS (40 * SECOND_MS)

enum {
    LANE_COUNT = KUBE_LANE_LEASE + 1,
    POOL_SIZE = 16,
    MAX_RETRIES = 10,
    WRITES_IN_AVERAGE = 8,
};

static struct metric requests =
    METRIC(COUNTER, "rest_client_requests_total", "Requests to the API server.");

TAILQ_HEAD(call_list, kube_call);

struct lane {
    struct http_client *http;
    struct call_list waiting;
    struct call_list started; /* Sent, or pausing before a retry. */
    size_t sent_count;
};

struct kube_client {
    uv_loop_t *loop;
    const struct kube_config *config;
    struct kube_client_options options;
    struct kube_credentials *credentials;
    struct token_bucket rate;
    struct timer *dispatcher;
    struct lane lanes[LANE_COUNT];
    double average_write_ms;
};

struct kube_call {
    struct kube_client *client;
    struct kube_request request; /* Use `url` and `body`, not its borrowed pointers. */
    char *url;
    char *body;
    int retries;
    uint64_t sent_ms; /* By the loop's clock. */
    struct http_transfer *transfer;
    struct timer *retry_timer;
    struct call_list *list;
    TAILQ_ENTRY(kube_call) link;
};

static struct lane *lane_of(const struct kube_call *call)
{
    return &call->client->lanes[call->request.lane];
}

static bool is_read(const struct kube_call *call)
{
    return text_equal(call->request.method, "GET");
}

static void move_to(struct kube_call *call, struct call_list *list)
{
    if (call->list)
        TAILQ_REMOVE(call->list, call, link);
    call->list = list;
    if (list)
        TAILQ_INSERT_TAIL(list, call, link);
}

static void enqueue(void *userdata)
{
    struct kube_call *call = userdata;

    move_to(call, &lane_of(call)->waiting);
    timer_start(call->client->dispatcher, 0);
}

static void forget_transfer(struct kube_call *call)
{
    call->transfer = NULL;
    lane_of(call)->sent_count--;
    timer_start(call->client->dispatcher, 0);
}

void kube_call_cancel(struct kube_call *call)
{
    if (!call)
        return;
    if (call->transfer) {
        http_cancel(call->transfer);
        forget_transfer(call);
    }
    move_to(call, NULL);
    timer_free(call->retry_timer);
    free(call->url);
    free(call->body);
    free(call);
}

static void complete(struct kube_call *call, const struct kube_reply *reply)
{
    const struct kube_request request = call->request;

    kube_call_cancel(call);
    request.on_reply(reply, request.userdata);
}

static void fail_all(struct call_list *list, const char *message)
{
    while (!TAILQ_EMPTY(list))
        complete(TAILQ_FIRST(list), &(struct kube_reply){.message = message});
}

/* The delay before a retry; negative if the call must not be sent again. */
static int64_t retry_delay_ms(const struct kube_call *call, const struct http_response *response)
{
    if (call->request.lane != KUBE_LANE_POOL || call->request.is_sent_once ||
        call->retries == MAX_RETRIES)
        return -1;
    if (response->status == 429 || response->status >= 500)
        return response->retry_after_seconds * SECOND_MS;
    return response->connection_broke && is_read(call) ? SECOND_MS : -1;
}

/* A proxy in between may answer with something other than a Status. */
static char *describe_failure(const struct http_response *response)
{
    if (response->status == 0)
        return xstrdup(response->failure);

    CLEANUP(json) json_object *status = json_from_text(buffer_text(response->body));
    if (jget_str(status, "message"))
        return xstrdup(jget_str(status, "message"));
    return xasprintf("HTTP %d: %.200s", response->status, buffer_text(response->body));
}

static void count_request(const struct kube_call *call, int status)
{
    const char *server = call->client->config->server;
    const char *host = strstr(server, "://") + strlen("://");
    char code[16] = "<error>";

    if (status != 0)
        text_format(code, sizeof(code), "%d", status);
    metric_add(&requests, LABELS("code", code, "host", host, "method", call->request.method), 1);
}

static void note_duration(const struct kube_call *call)
{
    struct kube_client *client = call->client;
    double took_ms = (double)(uv_now(client->loop) - call->sent_ms);

    if (call->request.lane == KUBE_LANE_POOL && !is_read(call))
        client->average_write_ms += (took_ms - client->average_write_ms) / WRITES_IN_AVERAGE;
}

struct kube_load kube_client_load(const struct kube_client *client)
{
    return (struct kube_load){client->lanes[KUBE_LANE_POOL].sent_count,
                              (int64_t)client->average_write_ms};
}

static void on_response(const struct http_response *response, void *userdata)
{
    struct kube_call *call = userdata;
    int64_t delay_ms = retry_delay_ms(call, response);

    forget_transfer(call);
    count_request(call, response->status);
    if (response->status == 401 || response->peer_untrusted)
        kube_credentials_expire(call->client->credentials);

    if (delay_ms >= 0) {
        if (call->retries++ == 0)
            call->retry_timer = timer_new(call->client->loop, enqueue, call);
        timer_start(call->retry_timer, delay_ms);
        return;
    }

    bool ok = response->status >= 200 && response->status < 300;
    if (ok)
        note_duration(call);

    CLEANUP(heap) char *message = ok ? NULL : describe_failure(response);
    struct slice body = {buffer_text(response->body), response->body->len};
    complete(call, &(struct kube_reply){response->status, ok, message, body});
}

static void on_line(const char *line, size_t len, void *userdata)
{
    const struct kube_call *call = userdata;

    call->request.on_line(line, len, call->request.userdata);
}

static void on_message(const char *data, size_t len, void *userdata)
{
    const struct kube_call *call = userdata;

    call->request.on_message(data, len, call->request.userdata);
}

void kube_call_send_message(struct kube_call *call, const char *data, size_t len)
{
    http_send_message(call->transfer, data, len);
}

static void add_headers(const struct kube_call *call, struct string_list *headers)
{
    const char *token = kube_credentials_token(call->client->credentials);

    string_list_add(headers, "Accept: application/json");
    string_list_adopt(headers, xasprintf("User-Agent: %s", call->client->options.user_agent));
    if (token) {
        int one_line = (int)strcspn(token, "\r\n");
        string_list_adopt(headers, xasprintf("Authorization: Bearer %.*s", one_line, token));
    }
    if (call->request.is_strategic)
        string_list_add(headers, "Content-Type: application/strategic-merge-patch+json");
    else if (text_equal(call->request.method, "PATCH"))
        string_list_add(headers, "Content-Type: application/merge-patch+json");
    else if (call->body)
        string_list_add(headers, "Content-Type: application/json");
}

static void send_call(struct kube_call *call)
{
    struct kube_client *client = call->client;
    CLEANUP(string_list) struct string_list headers = {0};

    bool guarded = call->request.websocket_protocols ||
                   (call->request.lane == KUBE_LANE_POOL && !is_read(call));
    if (guarded && client->options.may_write &&
        !client->options.may_write(client->options.userdata)) {
        complete(call, &(struct kube_reply){.message = "this process may not write now"});
        return;
    }

    add_headers(call, &headers);
    const struct http_request request = {
        .method = call->request.method,
        .url = call->url,
        .headers = &headers,
        .body = call->body,
        .timeout_ms = call->request.timeout_ms ? call->request.timeout_ms : DEFAULT_TIMEOUT_MS,
        .tls = kube_credentials_tls(client->credentials),
        .proxy = client->config->proxy_url,
        .connect_to = client->config->connect_to,
        .on_line = call->request.on_line ? on_line : NULL,
        .in_chunks = call->request.in_chunks,
        .websocket_protocols = call->request.websocket_protocols,
        .on_message = on_message,
        .on_done = on_response,
        .userdata = call,
    };
    LOG(DEBUG, "request", {"method", request.method}, {"url", request.url});
    move_to(call, &lane_of(call)->started);
    lane_of(call)->sent_count++;
    call->sent_ms = uv_now(client->loop);
    call->transfer = http_send(lane_of(call)->http, &request);
}

/* Takes a place in the pool, or arranges for the dispatcher to run when there is one. */
static bool pool_admits(struct kube_client *client, int64_t now_ms)
{
    if (client->lanes[KUBE_LANE_POOL].sent_count == POOL_SIZE)
        return false;

    int64_t wait_ms = token_bucket_wait_ms(&client->rate, now_ms);
    if (wait_ms == 0)
        token_bucket_take(&client->rate, now_ms);
    else if (!timer_running(client->dispatcher))
        timer_start(client->dispatcher, wait_ms);
    return wait_ms == 0;
}

static void dispatch(void *userdata)
{
    struct kube_client *client = userdata;
    int64_t now_ms = clock_monotonic_ms();

    for (int which = 0; which < LANE_COUNT; which++) {
        struct call_list *waiting = &client->lanes[which].waiting;

        while (!TAILQ_EMPTY(waiting) && kube_credentials_refresh(client->credentials, now_ms) &&
               (which != KUBE_LANE_POOL || pool_admits(client, now_ms)))
            send_call(TAILQ_FIRST(waiting));
    }
}

static void on_credentials_settled(const char *failure, void *userdata)
{
    struct kube_client *client = userdata;
    struct call_list doomed = TAILQ_HEAD_INITIALIZER(doomed);

    /* The failed calls are set aside first, so that a call which a callback starts waits for the
     * plugin's next run. */
    for (int which = 0; failure && which < LANE_COUNT; which++) {
        while (!TAILQ_EMPTY(&client->lanes[which].waiting))
            move_to(TAILQ_FIRST(&client->lanes[which].waiting), &doomed);
    }
    fail_all(&doomed, failure);
    timer_start(client->dispatcher, 0);
}

struct kube_call *kube_call_start(struct kube_client *client, const struct kube_request *request)
{
    struct kube_call *call = NEW(struct kube_call);

    call->client = client;
    call->request = *request;
    call->url = xasprintf("%s%s", client->config->server, request->path);
    call->body = request->body ? xstrdup(json_text(request->body)) : NULL;
    enqueue(call);
    return call;
}

int kube_client_new(uv_loop_t *loop, const struct kube_config *config,
                    const struct kube_client_options *options, struct kube_client **ret,
                    struct error *err)
{
    struct kube_client *client = NEW(struct kube_client);

    if (kube_credentials_new(loop, config, on_credentials_settled, client, &client->credentials,
                             err) < 0) {
        free(client);
        return error_code(err);
    }

    client->loop = loop;
    client->config = config;
    client->options = *options;
    client->rate = (struct token_bucket){.per_second = options->qps, .burst = options->burst};
    client->dispatcher = timer_new(loop, dispatch, client);
    for (int which = 0; which < LANE_COUNT; which++) {
        client->lanes[which].http = http_client_new(loop);
        TAILQ_INIT(&client->lanes[which].waiting);
        TAILQ_INIT(&client->lanes[which].started);
    }
    *ret = client;
    return 0;
}

void kube_client_free(struct kube_client *client)
{
    if (!client)
        return;
    for (int which = 0; which < LANE_COUNT; which++) {
        fail_all(&client->lanes[which].waiting, "shutting down");
        fail_all(&client->lanes[which].started, "shutting down");
        http_client_free(client->lanes[which].http);
    }
    kube_credentials_free(client->credentials);
    timer_free(client->dispatcher);
    free(client);
}

uv_loop_t *kube_client_loop(const struct kube_client *client)
{
    return client->loop;
}
