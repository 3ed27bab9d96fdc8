#include "controller/webhook.h"

#include "base/clock.h"
#include "base/text.h"
#include "controller/admit.h"
#include "controller/lookups.h"
#include "controller/state.h"
#include "kube/metrics.h"

/* Two such reads must fit into the API server's 10 seconds. */
#define LIVE_READ_TIMEOUT_MS (4 * SECOND_MS)

enum {
    MAX_LIVE_READS = 64
};

static const struct kube_resource quota_resource = {"v1", "ResourceQuota", "resourcequotas"};

static const struct route {
    const char *path;
    admit_handler *handler;
} routes[] = {
    {"/mutate-virtualmachine", admit_default_vm},    {"/mutate-pod", admit_pod},
    {"/validate-virtualmachine", admit_validate_vm}, {"/validate-gpuclass", admit_validate_class},
    {"/validate-gpuclaim", admit_validate_claim},
};

static struct metric requests = METRIC(COUNTER, "controller_runtime_webhook_requests_total",
                                       "Admission requests, by HTTP status.");
static struct metric latency =
    METRIC(HISTOGRAM, "controller_runtime_webhook_latency_seconds", "How long admission takes.");
static struct metric denials =
    METRIC(COUNTER, "davit_admission_denials_total", "Objects that admission has refused.");

/* While it waits it keeps only the body, which the server bounds, and not the parsed review. */
struct visit {
    struct controller *controller;
    struct http_exchange *exchange;
    const struct route *route;
    double started_at;
    enum admit_need reading;
    bool classes_are_live;
    json_object *quotas;
    char *read_failure;
};

static void judge(struct visit *visit);

static void conclude(struct visit *visit, int status, const char *content_type, const char *body)
{
    const char *path = visit->route->path;
    char code[8];

    text_format(code, sizeof(code), "%d", status);
    metric_add(&requests, LABELS("code", code, "webhook", path), 1);
    metric_observe(&latency, LABELS("webhook", path), clock_stopwatch() - visit->started_at);
    http_answer(visit->exchange, status, content_type, body);

    json_object_put(visit->quotas);
    free(visit->read_failure);
    free(visit);
}

static void on_live_read(const struct kube_reply *reply, void *userdata)
{
    struct visit *visit = userdata;
    CLEANUP(json) json_object *list = reply->ok ? json_from_text(reply->body.data) : NULL;

    visit->controller->live_reads--;
    if (!list) {
        visit->read_failure =
            xasprintf("cannot check the order: %s", text_or(reply->message, "bad list"));
    } else if (visit->reading == ADMIT_NEEDS_QUOTAS) {
        visit->quotas = json_object_get(jensure_array(list, "items"));
    } else {
        JSON_FOREACH(class, jget(list, "items"))
            kube_cache_absorb(visit->controller->classes.cache, class);
        visit->classes_are_live = true;
    }
    judge(visit);
}

static void read_live(struct visit *visit, enum admit_need need, const char *namespace)
{
    CLEANUP(buffer) struct buffer path = {0};

    if (need == ADMIT_NEEDS_QUOTAS)
        kube_resource_path(&path, &quota_resource, text_or(namespace, "default"), NULL);
    else
        kube_resource_path(&path, &gpu_class_resource, NULL, NULL);

    const struct kube_request request = {
        .lane = KUBE_LANE_SERVING,
        .method = "GET",
        .path = path.data,
        .timeout_ms = LIVE_READ_TIMEOUT_MS,
        .on_reply = on_live_read,
        .userdata = visit,
    };
    visit->reading = need;
    visit->controller->live_reads++;
    kube_call_start(visit->controller->client, &request);
}

static int64_t largest_node(const char *resource, void *userdata)
{
    const struct controller *controller = userdata;
    int64_t largest = 0;

    MAP_FOREACH(entry, kube_cache_all(controller->nodes.cache)) {
        const struct node_record *node = entry->value;
        largest = MAX(largest, amounts_count(node->allocatable, resource));
    }
    return largest;
}

static void judge(struct visit *visit)
{
    const struct buffer *body = &visit->exchange->body;
    const struct admit_context context = {
        .cluster = controller_resolve_context(visit->controller),
        .largest_node = largest_node,
        .classes_are_live = visit->classes_are_live,
        .quotas = visit->quotas,
    };
    CLEANUP(admission_review) struct admission_review review = {0};
    enum admit_need need = ADMIT_ANSWERED;
    struct error err;

    if (admission_review_parse((struct slice){buffer_text(body), body->len}, &review, &err) < 0) {
        conclude(visit, 400, HTTP_TEXT, error_text(&err));
        return;
    }
    if (!review.failure)
        review.failure = STEAL(visit->read_failure);
    if (!review.failure && review.object)
        need = visit->route->handler(&review, &context);

    if (need != ADMIT_ANSWERED && visit->controller->live_reads < MAX_LIVE_READS) {
        read_live(visit, need, jget_str(review.object, "metadata.namespace"));
        return;
    }
    if (need != ADMIT_ANSWERED)
        review.failure = xstrdup("too many orders are being checked at once; try again");

    CLEANUP(json) json_object *answer = admission_review_answer(&review);
    metric_add(&denials, LABELS("webhook", visit->route->path),
               !jget_bool(answer, "response.allowed"));
    conclude(visit, 200, "application/json", json_text(answer));
}

static const struct route *find_route(const char *path)
{
    for (size_t i = 0; i < ARRAY_LEN(routes); i++) {
        if (text_equal(routes[i].path, path))
            return &routes[i];
    }
    return NULL;
}

void webhook_handle(struct controller *controller, struct http_exchange *exchange)
{
    const struct route *route = find_route(exchange->path);

    if (!route) {
        http_answer(exchange, 404, HTTP_TEXT, "there is no such webhook\n");
    } else if (!text_equal(exchange->method, "POST")) {
        http_answer(exchange, 405, HTTP_TEXT, "only POST is served\n");
    } else {
        struct visit *visit = NEW(struct visit);
        *visit = (struct visit){controller, exchange, route, .started_at = clock_stopwatch()};
        judge(visit);
    }
}
