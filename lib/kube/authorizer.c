#include "kube/authorizer.h"

#include <openssl/sha.h>
#include <string.h>
#include <strings.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/map.h"
#include "base/text.h"
#include "base/timer.h"
#include "kube/resource.h"

#define BEARER "Bearer "
#define IDENTITY_TTL_MS MINUTE_MS
#define ALLOW_TTL_MS (5 * MINUTE_MS)
#define DENY_TTL_MS (30 * SECOND_MS)
#define REVIEW_TIMEOUT_MS (10 * SECOND_MS)

enum {
    CACHE_SIZE = 1024,
    MAX_CHECKS = 16,
    MAX_ATTEMPTS = 5,
    FIRST_RETRY_MS = 500
};

static const struct kube_resource token_reviews = {"authentication.k8s.io/v1", "TokenReview",
                                                   "tokenreviews"};
static const struct kube_resource access_reviews = {"authorization.k8s.io/v1",
                                                    "SubjectAccessReview", "subjectaccessreviews"};

struct memory {
    int64_t expires_ms;
    char answer[]; /* A user as JSON, or "yes"; empty for a refusal. */
};

struct check {
    struct kube_authorizer *authorizer;
    char *token;
    char *path;
    char *user; /* JSON; NULL until it is known. */
    int attempts;
    int64_t retry_ms;
    struct kube_call *call;
    struct timer *retry;
    kube_authorizer_cb done;
    void *userdata;
    LIST_ENTRY(check) link;
};

struct kube_authorizer {
    struct kube_client *client;
    /* Refusals are cached apart from grants, so a flood of bad tokens cannot evict good ones. */
    struct map grants;
    struct map refusals;
    LIST_HEAD(, check) checks;
    size_t check_count;
};

static void advance(void *userdata);

/* The cache key of the review that `check` needs next. The caller owns it. */
static char *question_key(const struct check *check)
{
    CLEANUP(heap)
    char *question = check->user ? xasprintf("access %s %s", check->path, check->user)
                                 : xasprintf("token %s", check->token);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    struct buffer key = {0};

    SHA256((const unsigned char *)question, strlen(question), digest);
    for (size_t i = 0; i < sizeof(digest); i++)
        buffer_printf(&key, "%02x", digest[i]);
    return buffer_take(&key);
}

static const char *recall(const struct check *check)
{
    CLEANUP(heap) char *key = question_key(check);
    const struct memory *memory = map_get(&check->authorizer->grants, key);

    if (!memory)
        memory = map_get(&check->authorizer->refusals, key);
    return memory && clock_monotonic_ms() < memory->expires_ms ? memory->answer : NULL;
}

static void remember(const struct check *check, const char *answer, int64_t ttl_ms)
{
    struct kube_authorizer *authorizer = check->authorizer;
    struct map *cache = answer[0] ? &authorizer->grants : &authorizer->refusals;
    CLEANUP(heap) char *key = question_key(check);
    struct memory *memory = xcalloc(1, sizeof(*memory) + strlen(answer) + 1);

    memory->expires_ms = clock_monotonic_ms() + ttl_ms;
    memcpy(memory->answer, answer, strlen(answer) + 1);
    free(map_remove(&authorizer->grants, key));
    free(map_remove(&authorizer->refusals, key));
    if (cache->len == CACHE_SIZE)
        map_clear(cache, free);
    map_put(cache, key, memory);
}

static void finish(struct check *check, int status)
{
    LIST_REMOVE(check, link);
    check->authorizer->check_count--;
    kube_call_cancel(check->call);
    timer_free(check->retry);
    check->done(status, check->userdata);
    free(check->token);
    free(check->path);
    free(check->user);
    free(check);
}

static void on_review(const struct kube_reply *reply, void *userdata)
{
    struct check *check = userdata;
    CLEANUP(json) json_object *review = reply->ok ? json_from_text(reply->body.data) : NULL;
    json_object *status = jget(review, "status");
    bool may_pass = reply->status == 0 || reply->status == 429 || reply->status >= 500;

    check->call = NULL;
    if (may_pass && ++check->attempts < MAX_ATTEMPTS) {
        timer_start(check->retry, check->retry_ms);
        check->retry_ms += check->retry_ms / 2;
        return;
    }
    if (!status) {
        LOG(WARN, "cannot review a request for metrics", {"error", reply->message});
        finish(check, 500);
        return;
    }

    if (!check->user) {
        bool known = jget_bool(status, "authenticated") && jget_str(status, "user.username");
        remember(check, known ? json_text(jget(status, "user")) : "", IDENTITY_TTL_MS);
    } else if (jget_bool(status, "allowed")) {
        remember(check, "yes", ALLOW_TTL_MS);
    } else {
        remember(check, "", DENY_TTL_MS);
    }
    advance(check);
}

static json_object *access_spec(const struct check *check)
{
    CLEANUP(json) json_object *user = json_from_text(check->user);

    return JOBJ(
        {"user", json_object_get(jget(user, "username"))},
        {"uid", json_object_get(jget(user, "uid"))},
        {"groups", json_object_get(jget(user, "groups"))},
        {"extra", json_object_get(jget(user, "extra"))},
        {"nonResourceAttributes", JOBJ({"path", jstr(check->path)}, {"verb", jstr("get")})});
}

static void send_review(struct check *check)
{
    const struct kube_resource *resource = check->user ? &access_reviews : &token_reviews;
    CLEANUP(json) json_object *review = json_object_new_object();
    CLEANUP(buffer) struct buffer path = {0};

    jset(review, "apiVersion", jstr(resource->api_version));
    jset(review, "kind", jstr(resource->kind));
    jset(review, "spec", check->user ? access_spec(check) : JOBJ({"token", jstr(check->token)}));
    kube_resource_path(&path, resource, NULL, NULL);

    const struct kube_request request = {
        .lane = KUBE_LANE_SERVING,
        .method = "POST",
        .path = path.data,
        .body = review,
        .timeout_ms = REVIEW_TIMEOUT_MS,
        .on_reply = on_review,
        .userdata = check,
    };
    check->call = kube_call_start(check->authorizer->client, &request);
}

static void advance(void *userdata)
{
    struct check *check = userdata;
    const char *answer = recall(check);

    if (!check->user && !text_empty(answer)) {
        check->user = xstrdup(answer);
        answer = recall(check);
    }

    if (answer && answer[0])
        finish(check, 200);
    else if (answer)
        finish(check, check->user ? 403 : 401);
    else if (check->authorizer->check_count > MAX_CHECKS)
        finish(check, 429);
    else
        send_review(check);
}

static bool is_token(const char *text)
{
    for (const char *at = text; *at; at++) {
        if (*at <= ' ' || *at > '~')
            return false;
    }
    return text[0] != '\0';
}

void kube_authorize(struct kube_authorizer *authorizer, const char *header, const char *path,
                    kube_authorizer_cb done, void *userdata)
{
    bool is_bearer = header && strncasecmp(header, BEARER, strlen(BEARER)) == 0;
    CLEANUP(heap) char *token = xstrdup(is_bearer ? header + strlen(BEARER) : "");

    if (!is_token(text_trim(token))) {
        done(401, userdata);
        return;
    }

    struct check *check = NEW(struct check);
    check->authorizer = authorizer;
    check->token = STEAL(token);
    check->path = xstrdup(path);
    check->retry_ms = FIRST_RETRY_MS;
    check->retry = timer_new(kube_client_loop(authorizer->client), advance, check);
    check->done = done;
    check->userdata = userdata;
    LIST_INSERT_HEAD(&authorizer->checks, check, link);
    authorizer->check_count++;
    advance(check);
}

struct kube_authorizer *kube_authorizer_new(struct kube_client *client)
{
    struct kube_authorizer *authorizer = NEW(struct kube_authorizer);

    authorizer->client = client;
    return authorizer;
}

void kube_authorizer_free(struct kube_authorizer *authorizer)
{
    if (!authorizer)
        return;
    while (!LIST_EMPTY(&authorizer->checks))
        finish(LIST_FIRST(&authorizer->checks), 500);
    map_clear(&authorizer->grants, free);
    map_clear(&authorizer->refusals, free);
    free(authorizer);
}
