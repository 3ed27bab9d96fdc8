#include "controller/webhook/webhook.h"

#include "base/clock.h"
#include "base/names.h"
#include "base/text.h"
#include "cluster/budget.h"
#include "cluster/cluster.h"
#include "cluster/demand.h"
#include "cluster/dra.h"
#include "cluster/lookups.h"
#include "controller/webhook/admit.h"
#include "controller/webhook/eviction.h"
#include "controller/webhook/oversized.h"
#include "kube/metrics.h"

/* Two such reads must fit into the API server's 10 seconds. */
#define LIVE_READ_TIMEOUT_MS (4 * SECOND_MS)

enum {
    MAX_LIVE_READS = 64,
    MAX_TRIALS = 8,
};

static const struct route {
    const char *path;
    admit_handler *handler;
} routes[] = {
    {"/mutate-virtualmachine", admit_default_vm},
    {"/mutate-pod", admit_pod},
    {"/validate-eviction", NULL}, /* It writes, so it is not among the pure handlers. */
    {"/validate-virtualmachine", admit_validate_vm},
    {"/validate-gpuclass", admit_validate_class},
    {"/validate-gpuclaim", admit_validate_claim},
    {"/check-uninstall", admit_uninstall},
    {"/mutate-virtualmachinepool", admit_default_pool},
    {"/validate-virtualmachinepool", admit_validate_pool},
    {"/try-virtualmachine", admit_try_vm},
};

static struct metric requests = METRIC(COUNTER, "controller_runtime_webhook_requests_total",
                                       "Admission requests, by HTTP status.");
static struct metric latency =
    METRIC(HISTOGRAM, "controller_runtime_webhook_latency_seconds", "How long admission takes.");
static struct metric denials =
    METRIC(COUNTER, "davit_admission_denials_total", "Objects that admission has refused.");

/* A request that waits for a live read keeps only its body, whose size the server limits. The
 * parsed review would be far larger. */
struct pending_review {
    struct webhooks *webhooks;
    struct http_exchange *exchange;
    const struct route *route;
    double started_at;
    enum admit_need reading;
    bool classes_are_live;
    json_object *quotas;
    char *read_failure;
    char *trial_refusal;
};

static void judge(struct pending_review *request);

static void conclude(struct pending_review *request, int status, const char *content_type,
                     const char *body)
{
    const char *path = request->route->path;
    char code[8];

    text_format(code, sizeof(code), "%d", status);
    metric_add(&requests, LABELS("code", code, "webhook", path), 1);
    metric_observe(&latency, LABELS("webhook", path), clock_stopwatch() - request->started_at);
    http_answer(request->exchange, status, content_type, body);

    json_object_put(request->quotas);
    free(request->read_failure);
    free(request->trial_refusal);
    free(request);
}

static void on_live_read(const struct kube_reply *reply, void *userdata)
{
    struct pending_review *request = userdata;
    CLEANUP(json) json_object *list = reply->ok ? json_from_text(reply->body.data) : NULL;

    request->webhooks->live_reads--;
    if (!list) {
        request->read_failure =
            xasprintf("cannot check the order: %s", text_or(reply->message, "bad list"));
    } else if (request->reading == ADMIT_NEEDS_QUOTAS) {
        request->quotas = json_object_get(jensure_array(list, "items"));
    } else {
        JSON_FOREACH(class, jget(list, "items"))
            kube_cache_absorb(request->webhooks->cluster->classes, class);
        request->classes_are_live = true;
    }
    judge(request);
}

static void read_live(struct pending_review *request, enum admit_need need, const char *namespace)
{
    CLEANUP(buffer) struct buffer path = {0};

    if (need == ADMIT_NEEDS_QUOTAS)
        kube_resource_path(&path, quota_kind.resource, text_or(namespace, "default"), NULL);
    else
        kube_resource_path(&path, &gpu_class_resource, NULL, NULL);

    const struct kube_request list = {
        .lane = KUBE_LANE_SERVING,
        .method = "GET",
        .path = path.data,
        .timeout_ms = LIVE_READ_TIMEOUT_MS,
        .on_reply = on_live_read,
        .userdata = request,
    };
    request->reading = need;
    request->webhooks->live_reads++;
    kube_call_start(request->webhooks->client, &list);
}

static void on_trial(const struct kube_reply *reply, void *userdata)
{
    struct pending_review *request = userdata;

    request->webhooks->trials--;
    request->trial_refusal = xstrdup(reply->ok ? "" : text_or(reply->message, ""));
    judge(request);
}

/* The caller owns the result, which may be NULL. */
static json_object *trial_object(const struct route *route, const struct admission_review *review,
                                 const char *namespace, const struct admit_context *context)
{
    if (route->handler == admit_validate_claim)
        return admit_trial_resource_claim(review->object, namespace);
    if (route->handler == admit_validate_pool)
        return admit_trial_resource_claim(jget(review->object, "spec.claimTemplate"), namespace);
    return admit_trial_pod(review, context);
}

/* What a trial finds also shows in the object's status later, so it is left out when many are under
 * way. */
static bool start_trial(struct pending_review *request, const struct admission_review *review,
                        const struct admit_context *context)
{
    const char *namespace = text_or(jget_str(review->object, "metadata.namespace"), "");
    CLEANUP(buffer) struct buffer path = {0};

    if (request->webhooks->trials >= MAX_TRIALS || !kube_is_dns_label(namespace))
        return false;

    CLEANUP(json) json_object *object = trial_object(request->route, review, namespace, context);
    if (!object)
        return false;

    bool is_pod = request->route->handler == admit_try_vm;
    kube_resource_path(&path, is_pod ? pod_kind.resource : resource_claim_kind.resource, namespace,
                       NULL);
    buffer_printf(&path, "?dryRun=All");

    const struct kube_request trial = {
        .lane = KUBE_LANE_SERVING,
        .method = "POST",
        .path = path.data,
        .body = object,
        .timeout_ms = LIVE_READ_TIMEOUT_MS,
        .on_reply = on_trial,
        .userdata = request,
    };
    request->webhooks->trials++;
    kube_call_start(request->webhooks->client, &trial);
    return true;
}

static int64_t largest_node(const char *resource, void *userdata)
{
    const struct cluster *cluster = userdata;
    const struct gpu_class *owner = gpu_catalog_owner(&cluster->catalog, resource);
    const struct gpu_class unmanaged = {.resource = resource};
    int64_t largest = 0;

    /* No warning is better than a false one. */
    if (gpu_class_is_dra(owner) && dra_state(cluster) == DRA_UNREAD)
        return INT64_MAX;
    if (owner)
        return gpus_on_largest_node(cluster, owner);

    MAP_FOREACH(entry, kube_cache_all(cluster->nodes))
        largest = MAX(largest, gpus_on(cluster, entry->value, &unmanaged));
    return largest;
}

static int64_t lasting_use(const char *namespace, const char *resource, void *userdata)
{
    return budget_lasting_use(userdata, namespace, resource);
}

static size_t count_objects(const struct kube_resource *resource, void *userdata)
{
    const struct cluster *cluster = userdata;
    const struct kube_cache *cache = kube_caches_find_resource(cluster->caches, resource);

    return cache ? kube_cache_all(cache)->len : 0;
}

static void judge(struct pending_review *request)
{
    const struct buffer *body = &request->exchange->body;
    const struct slice text = {buffer_text(body), body->len};
    const struct admit_context context = {
        .cluster = cluster_resolve_context(request->webhooks->cluster),
        .largest_node = largest_node,
        .classes_are_live = request->classes_are_live,
        .quotas = request->quotas,
        .lasting_use = lasting_use,
        .count_objects = count_objects,
        .trial_refusal = request->trial_refusal,
    };
    CLEANUP(admission_review) struct admission_review review = {0};
    enum admit_need need = ADMIT_ANSWERED;
    struct error err;

    if (admission_review_parse(text, &review, &err) < 0) {
        conclude(request, 400, HTTP_TEXT, error_text(&err));
        return;
    }

    bool is_claim = request->route->handler == admit_validate_claim;
    bool is_readable = !review.failure || oversized_judge(text, is_claim, &review);
    if (!request->route->handler && !review.failure)
        eviction_judge(request->webhooks->client, request->webhooks->cluster, text, &review);
    else if (is_readable && request->read_failure)
        review.failure = STEAL(request->read_failure);
    else if (is_readable && request->route->handler &&
             (review.object || request->route->handler == admit_uninstall))
        need = request->route->handler(&review, &context);

    if (need == ADMIT_NEEDS_TRIAL && start_trial(request, &review, &context))
        return;
    if (need == ADMIT_NEEDS_TRIAL)
        need = ADMIT_ANSWERED;

    if (need != ADMIT_ANSWERED && request->webhooks->live_reads < MAX_LIVE_READS) {
        read_live(request, need, jget_str(review.object, "metadata.namespace"));
        return;
    }
    if (need != ADMIT_ANSWERED)
        review.failure = xstrdup("too many orders are being checked at once; try again");

    CLEANUP(json) json_object *answer = admission_review_answer(&review);
    metric_add(&denials, LABELS("webhook", request->route->path),
               !jget_bool(answer, "response.allowed"));
    conclude(request, 200, "application/json", json_text(answer));
}

static const struct route *find_route(const char *path)
{
    for (size_t i = 0; i < ARRAY_LEN(routes); i++) {
        if (text_equal(routes[i].path, path))
            return &routes[i];
    }
    return NULL;
}

void webhook_handle(struct webhooks *webhooks, struct http_exchange *exchange)
{
    const struct route *route = find_route(exchange->path);

    if (!route) {
        http_answer(exchange, 404, HTTP_TEXT, "there is no such webhook\n");
    } else if (!text_equal(exchange->method, "POST")) {
        http_answer(exchange, 405, HTTP_TEXT, "only POST is served\n");
    } else {
        struct pending_review *request = NEW(struct pending_review);
        *request =
            (struct pending_review){webhooks, exchange, route, .started_at = clock_stopwatch()};
        judge(request);
    }
}
