#include "controller/pass.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "controller/budget.h"
#include "controller/lookups.h"
#include "controller/pass_metrics.h"
#include "kube/feed.h"

/* When the watch has been faster than a reply, it has queued the key. This is only a safety net. */
#define UNCHANGED_CACHE_DELAY_MS SECOND_MS

void pass_begin(struct work *work, void *userdata)
{
    struct kind *kind = userdata;
    struct pass *pass = NEW(struct pass);

    pass->controller = kind->controller;
    pass->kind = kind;
    pass->work = work;
    pass->key = work_key(work);
    pass_metrics_begin(kind);
    kind->reconcile(pass);
}

static struct work *release(struct pass *pass, enum pass_result result)
{
    struct work *work = pass->work;

    pass_metrics_end(pass->kind, result, work_seconds(work));
    arena_cleanup(&pass->arena);
    free(pass);
    return work;
}

/* What was refused may be allowed later, with no change that a watch would show. */
static void end(struct pass *pass, int64_t again_after_ms)
{
    if (pass->refusal)
        work_retry(release(pass, PASS_REQUEUE));
    else
        work_done(release(pass, again_after_ms > 0 ? PASS_REQUEUE_AFTER : PASS_SUCCESS),
                  again_after_ms);
}

void pass_finish(struct pass *pass, int64_t look_again_at)
{
    int64_t delay_ms = MAX(look_again_at * SECOND_MS - clock_wall_us() / 1000, 1);

    end(pass, look_again_at ? delay_ms : WORK_NOT_AGAIN);
}

static void fail(struct pass *pass, const struct kube_reply *reply)
{
    /* These two only mean that the cache was behind. */
    bool is_routine = reply->status == 404 || reply->status == 409;
    const struct log_field fields[] = {
        {"kind", pass->kind->resource->kind}, {"key", pass->key}, {"error", reply->message}, {0}};

    log_write(is_routine ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN, "will try again", fields);
    work_retry(release(pass, is_routine ? PASS_REQUEUE : PASS_ERROR));
}

static void announce(struct pass *pass, struct slice written)
{
    const struct announcement *announcement = &pass->announcement;
    CLEANUP(kube_object) struct kube_object *subject = kube_object_peek(written);

    LOG(INFO, announcement->message, {"kind", pass->written->resource->kind}, {"key", subject->key},
        {"reason", announcement->reason});
    kube_events_emit(pass->controller->events,
                     &(struct kube_event){pass->written->resource, subject, announcement->warning,
                                          announcement->reason, announcement->message});
}

/* The pass decides when its key runs next. Queued by its own write, a key whose refusal differs
 * each time would never back off. */
static bool absorb(struct pass *pass, const struct kube_reply *reply)
{
    pass->kind->muted_key = pass->key;
    bool changed = kube_feed_reply(pass->written->cache, reply->body);
    pass->kind->muted_key = NULL;
    return changed;
}

static void on_written(const struct kube_reply *reply, void *userdata)
{
    struct pass *pass = userdata;

    if (!reply->ok) {
        fail(pass, reply);
        return;
    }

    if (pass->announcement.reason)
        announce(pass, reply->body);
    end(pass, absorb(pass, reply) ? 0 : UNCHANGED_CACHE_DELAY_MS);
}

static void send_request(struct pass *pass, const char *method, const struct buffer *path,
                         json_object *body, void (*on_reply)(const struct kube_reply *, void *))
{
    const struct kube_request request = {
        .method = method,
        .path = path->data,
        .body = body,
        .on_reply = on_reply,
        .userdata = pass,
    };

    kube_call_start(pass->controller->client, &request);
}

void pass_patch(struct pass *pass, struct kind *kind, const struct kube_object *object,
                const char *subresource, json_object *patch)
{
    CLEANUP(buffer) struct buffer path = {0};

    kube_resource_path(&path, kind->resource, object->namespace, object->name);
    if (subresource)
        buffer_printf(&path, "/%s", subresource);
    pass->written = kind;
    send_request(pass, "PATCH", &path, patch, on_written);
}

void pass_set_finalizer(struct pass *pass, const struct kube_object *object, const char *finalizer,
                        bool present)
{
    CLEANUP(json) json_object *patch = kube_finalizer_patch(object, finalizer, present);

    pass_patch(pass, pass->kind, object, NULL, patch);
}

void pass_update_status(struct pass *pass, const struct status_update *update)
{
    CLEANUP(json) json_object *before = NULL;
    CLEANUP(json) json_object *after = fields_encode(update->fields, update->after);

    before =
        update->before ? fields_encode(update->fields, update->before) : json_object_new_object();
    json_object *difference = json_merge_diff(before, after);
    if (!difference) {
        pass_finish(pass, update->look_again_at);
        return;
    }

    CLEANUP(json) json_object *patch = kube_guarded_patch(update->object);
    jset(patch, "status", difference);
    pass->announcement = (struct announcement){
        .reason = arena_strdup(&pass->arena, update->announcement.reason),
        .message = arena_strdup(&pass->arena, update->announcement.message),
        .warning = update->announcement.warning,
    };
    pass_patch(pass, update->kind, update->object, "status", patch);
}

struct announcement announce_change(struct conditions before, struct conditions after,
                                    const char *type, bool warning)
{
    const struct condition *old = conditions_find(before, type);
    const struct condition *new = conditions_find(after, type);

    if (!new ||
        (old && text_equal(old->reason, new->reason) && text_equal(old->message, new->message)))
        return (struct announcement){0};
    return (struct announcement){new->reason, new->message, warning};
}

static void request_pod(struct pass *pass, const char *method, json_object *body,
                        void (*on_reply)(const struct kube_reply *, void *))
{
    CLEANUP(buffer) struct buffer path = {0};

    pass->written = &pass->controller->pods;
    kube_resource_path(&path, pass->written->resource, pass->pod_namespace,
                       text_equal(method, "POST") ? NULL : pass->pod_name);
    send_request(pass, method, &path, body, on_reply);
}

static void aim_at_pod(struct pass *pass, const char *namespace, const char *name, const char *uid)
{
    pass->pod_namespace = arena_strdup(&pass->arena, namespace);
    pass->pod_name = arena_strdup(&pass->arena, name);
    pass->pod_uid = arena_strdup(&pass->arena, uid);
}

static void on_created(const struct kube_reply *reply, void *userdata)
{
    struct pass *pass = userdata;

    /* An admission webhook that cannot be reached refuses with a 500. */
    bool refused = (reply->status >= 400 && reply->status <= 500) && reply->status != 401 &&
                   reply->status != 409 && reply->status != 429;

    budget_settle(pass->controller, pass->pod_namespace, pass->pod_name);
    if (reply->status == 409) {
        request_pod(pass, "GET", NULL, on_written);
    } else if (refused) {
        pass->refusal = arena_strdup(&pass->arena, reply->message);
        pass->kind->reconcile(pass);
    } else {
        on_written(reply, pass);
    }
}

void pass_create_pod(struct pass *pass, json_object *pod)
{
    fit_to_namespace(pass->controller, pod);
    pass->refusal = budget_reserve(pass->controller, pod, &pass->arena);
    if (pass->refusal) {
        pass->kind->reconcile(pass);
        return;
    }
    aim_at_pod(pass, jget_str(pod, "metadata.namespace"), jget_str(pod, "metadata.name"), NULL);
    request_pod(pass, "POST", pod, on_created);
}

/* Consumes `grace`, which may be NULL, as may `version`. */
static void delete_pod(struct pass *pass, const struct pod_record *pod, const char *version,
                       json_object *grace)
{
    json_object *preconditions =
        JOBJ({"uid", jstr(pod->meta.uid)}, {"resourceVersion", jstr(version)});
    CLEANUP(json)
    json_object *options = JOBJ({"preconditions", preconditions}, {"gracePeriodSeconds", grace});

    aim_at_pod(pass, pod->meta.namespace, pod->meta.name, NULL);
    request_pod(pass, "DELETE", options, on_written);
}

void pass_delete_pod(struct pass *pass, const struct pod_record *pod, bool only_if_unchanged)
{
    delete_pod(pass, pod, only_if_unchanged ? pod->meta.resource_version : NULL, NULL);
}

void pass_hurry_pod(struct pass *pass, const struct pod_record *pod, int64_t grace_seconds)
{
    delete_pod(pass, pod, NULL, jint(grace_seconds));
}

static void on_confirmed(const struct kube_reply *reply, void *userdata)
{
    struct pass *pass = userdata;
    CLEANUP(json) json_object *pod = json_from_text(reply->body.data);

    /* A 404 from something other than the API server proves nothing. */
    bool absent = reply->status == 404 && text_equal(jget_str(pod, "reason"), "NotFound");
    if (!absent && (!reply->ok || !jget_str(pod, "metadata.uid"))) {
        fail(pass, reply);
        return;
    }

    bool changed = !absent && absorb(pass, reply);
    bool is_over = absent || !text_equal(jget_str(pod, "metadata.uid"), pass->pod_uid) ||
                   pod_json_has_ended(pod);
    if (is_over) {
        pass->finished_uid = pass->pod_uid;
        pass->kind->reconcile(pass);
    } else {
        end(pass, changed ? 0 : UNCHANGED_CACHE_DELAY_MS);
    }
}

void pass_confirm_pod(struct pass *pass, const char *namespace, const char *name, const char *uid)
{
    aim_at_pod(pass, namespace, name, uid);
    request_pod(pass, "GET", NULL, on_confirmed);
}
