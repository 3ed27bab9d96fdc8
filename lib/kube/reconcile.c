#include "kube/reconcile.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "kube/event_notes.h"
#include "kube/feed.h"
#include "kube/reconcile_metrics.h"

/* A reply that leaves the cache as it was means that the watch was faster, and has queued the key.
 * This delay is only a safety net. */
#define UNCHANGED_CACHE_DELAY_MS SECOND_MS

/* The loop's timers may fire a little before the ledger's clock reaches their time. */
#define TIMER_SLACK_MS 5

typedef void reply_handler(const struct kube_reply *reply, void *userdata);

void kube_reconcile_begin(struct work *work, struct kube_reconcile_host *host)
{
    struct kube_reconcile *reconcile = NEW(struct kube_reconcile);

    reconcile->key = work_key(work);
    reconcile->userdata = host->userdata;
    reconcile->host = host;
    reconcile->work = work;
    reconcile_metrics_begin(host->reconciler->name);
    host->reconciler->reconcile(reconcile);
}

const struct kube_cache *kube_reconcile_cache(const struct kube_reconcile *reconcile,
                                              const struct kube_kind *kind)
{
    return kube_caches_find(reconcile->host->caches, kind);
}

struct kube_client *kube_reconcile_client(const struct kube_reconcile *reconcile)
{
    return reconcile->host->client;
}

const void *kube_reconcile_object(const struct kube_reconcile *reconcile)
{
    return kube_cache_get(kube_reconcile_cache(reconcile, reconcile->host->kind), reconcile->key);
}

void kube_reconcile_announce(struct kube_reconcile *reconcile,
                             struct kube_announcement announcement)
{
    if (reconcile->announced_message &&
        text_equal(announcement.message, reconcile->announced_message))
        return;

    reconcile->announced_us = clock_wall_us();
    reconcile->announcement = (struct kube_announcement){
        .reason = arena_strdup(&reconcile->arena, announcement.reason),
        .message = arena_strdup(&reconcile->arena, announcement.message),
        .warning = announcement.warning,
    };
}

static const struct kube_resource *resource_of(const struct kube_reconcile *reconcile,
                                               const struct kube_kind *kind)
{
    return kube_caches_resource(reconcile->host->caches, kind);
}

/* Ending a reconcile */

static struct work *release(struct kube_reconcile *reconcile, enum reconcile_result result)
{
    struct work *work = reconcile->work;

    reconcile_metrics_end(reconcile->host->reconciler->name, result, work_seconds(work));
    kube_object_free(reconcile->noted);
    arena_cleanup(&reconcile->arena);
    free(reconcile);
    return work;
}

static int64_t delay_until(int64_t at)
{
    return at ? MAX(at * SECOND_MS - clock_wall_us() / 1000, 1) : WORK_NOT_AGAIN;
}

static void end(struct kube_reconcile *reconcile, int64_t again_after_ms)
{
    enum reconcile_result result = again_after_ms > 0 ? RECONCILE_REQUEUE_AFTER : RECONCILE_SUCCESS;

    if (again_after_ms == 0)
        work_continue(release(reconcile, result));
    else
        work_done(release(reconcile, result), again_after_ms);
}

static void note_wait(struct kube_reconcile *reconcile, int64_t wait_ms)
{
    if (wait_ms > 0 && (!reconcile->retry_in_ms || wait_ms < reconcile->retry_in_ms))
        reconcile->retry_in_ms = wait_ms;
}

/* A write that waits may succeed later, with no change that a watch would show. */
static void end_and_retry(struct kube_reconcile *reconcile, enum reconcile_result result)
{
    note_wait(reconcile, delay_until(reconcile->look_again_at));

    int64_t delay_ms = reconcile->retry_in_ms + TIMER_SLACK_MS;
    work_retry_after(release(reconcile, result), delay_ms);
}

void kube_reconcile_done(struct kube_reconcile *reconcile, int64_t look_again_at)
{
    reconcile->look_again_at = look_again_at;
    if (reconcile->retry_in_ms) {
        end_and_retry(reconcile, RECONCILE_REQUEUE);
    } else if (reconcile->refusal) {
        work_retry(release(reconcile, RECONCILE_REQUEUE));
    } else {
        write_ledger_notify(&reconcile->host->ledger, reconcile->key, WRITE_NEWS_REST);
        end(reconcile, delay_until(look_again_at));
    }
}

bool kube_reconcile_put_off(struct kube_reconcile *reconcile)
{
    if (work_was_put_off(reconcile->work) || reconcile->retry_in_ms)
        return false;
    write_ledger_notify(&reconcile->host->ledger, reconcile->key, WRITE_NEWS_REST);
    work_put_off(release(reconcile, RECONCILE_REQUEUE_AFTER));
    return true;
}

/* Writes that are held back */

static void run_again(struct kube_reconcile *reconcile)
{
    reconcile->announcement.reason = NULL;
    reconcile->host->reconciler->reconcile(reconcile);
}

static void announce_setback(struct kube_reconcile *reconcile, struct write_setback setback)
{
    struct kube_reconcile_host *host = reconcile->host;
    const struct kube_event event = {
        .resource = resource_of(reconcile, host->kind),
        .subject = kube_reconcile_object(reconcile),
        .warning = true,
        .reason = host->fault_reasons ? host->fault_reasons[setback.fault] : "WriteFailed",
        .message = kube_write_explain(&reconcile->write, setback),
    };

    if (event.subject && write_ledger_take_announcement(&host->ledger, &reconcile->write.attempt,
                                                        clock_monotonic_ms()))
        kube_events_emit(host->events, &event, clock_wall_us());
}

/* The reconciler gets one chance to report why its write waits. A status cannot report that it is
 * held back itself: the report would make it a new write. */
static void hold_back(struct kube_reconcile *reconcile, struct write_setback setback)
{
    const struct kube_write *write = &reconcile->write;
    bool is_own_status = reconcile->call.kind == reconcile->host->kind && write->subresource;
    bool may_report = !reconcile->refusal && !reconcile->setback.fault && !is_own_status;

    note_wait(reconcile, setback.wait_ms);
    if (may_report && write->attempt.is_creation && setback.fault == WRITE_REFUSED) {
        kube_reconcile_refuse(reconcile, setback.detail);
        return;
    }
    if (may_report && write->attempt.is_creation && setback.is_lasting) {
        kube_reconcile_refuse(reconcile, kube_write_explain(write, setback));
        return;
    }

    if (setback.is_lasting)
        announce_setback(reconcile, setback);
    if (may_report && setback.is_lasting) {
        reconcile->setback =
            (struct kube_setback){setback.fault, kube_write_explain(write, setback)};
        reconcile->announced_message = reconcile->setback.message;
        run_again(reconcile);
    } else {
        end_and_retry(reconcile, RECONCILE_REQUEUE);
    }
}

void kube_reconcile_refuse(struct kube_reconcile *reconcile, const char *refusal)
{
    reconcile->refusal = arena_strdup(&reconcile->arena, refusal);
    run_again(reconcile);
}

void kube_reconcile_withhold(struct kube_reconcile *reconcile, const char *message)
{
    if (reconcile->setback.fault) {
        kube_reconcile_done(reconcile, 0);
        return;
    }
    reconcile->setback =
        (struct kube_setback){WRITE_CHANGED, arena_strdup(&reconcile->arena, message)};
    run_again(reconcile);
}

/* Requests and their replies */

static void aim(struct kube_reconcile *reconcile, const char *method, const struct kube_kind *kind,
                const char *namespace, const char *name)
{
    reconcile->call.kind = kind;
    reconcile->write = (struct kube_write){
        .ledger = &reconcile->host->ledger,
        .arena = &reconcile->arena,
        .writer = reconcile->host->reconciler->name,
        .key = reconcile->key,
        .method = method,
        .resource = resource_of(reconcile, kind),
        .namespace = arena_strdup(&reconcile->arena, namespace),
        .name = arena_strdup(&reconcile->arena, name),
    };
}

static void tell_answered(struct kube_reconcile *reconcile)
{
    if (reconcile->call.on_answer)
        STEAL(reconcile->call.on_answer)(reconcile->call.userdata);
}

/* Consumes `reconcile`, and returns false, if the request has to wait. */
static bool may_send(struct kube_reconcile *reconcile, json_object *body)
{
    struct write_setback setback = kube_write_ask(&reconcile->write, body);

    if (!setback.fault)
        return true;

    tell_answered(reconcile);
    hold_back(reconcile, setback);
    return false;
}

static void send_request(struct kube_reconcile *reconcile, json_object *body,
                         reply_handler *on_reply)
{
    if (may_send(reconcile, body))
        kube_write_send(&reconcile->write, reconcile->host->client, body, on_reply, reconcile);
}

static void fail(struct kube_reconcile *reconcile, struct write_setback setback)
{
    /* A fault that lasts is reported by the next reconcile, whose write is held back. */
    note_wait(reconcile, setback.is_lasting ? 1 : setback.wait_ms);
    end_and_retry(reconcile,
                  setback.fault == WRITE_CONFLICTED ? RECONCILE_REQUEUE : RECONCILE_ERROR);
}

static void emit_announcement(const struct kube_reconcile *reconcile, struct slice written)
{
    const struct kube_announcement *announcement = &reconcile->announcement;
    const struct kube_resource *resource = resource_of(reconcile, reconcile->call.kind);
    CLEANUP(kube_object) struct kube_object *subject = kube_object_peek(written);
    const struct kube_event event = {resource, subject, announcement->warning, announcement->reason,
                                     announcement->message};

    LOG(INFO, announcement->message, {"kind", resource->kind}, {"key", subject->key},
        {"reason", announcement->reason});
    kube_events_emit(reconcile->host->events, &event, reconcile->announced_us);
}

/* Stores a reply in its cache, and returns the delay until the key should run again. */
static int64_t store_reply(struct kube_reconcile *reconcile, const struct kube_reply *reply)
{
    struct kube_cache *cache = kube_caches_find(reconcile->host->caches, reconcile->call.kind);

    if (!cache)
        return WORK_NOT_AGAIN;

    /* A key's own write is no new input for it. */
    reconcile->host->muted_key = reconcile->key;
    bool changed = kube_feed_reply(cache, reply->body);
    if (reconcile->write.had_no_effect)
        kube_feed_refresh(cache, reply->body);
    reconcile->host->muted_key = NULL;
    return changed ? 0 : UNCHANGED_CACHE_DELAY_MS;
}

static void accept_reply(struct kube_reconcile *reconcile, const struct kube_reply *reply)
{
    if (reconcile->announcement.reason)
        emit_announcement(reconcile, reply->body);
    end(reconcile, store_reply(reconcile, reply));
}

static void on_written(const struct kube_reply *reply, void *userdata)
{
    struct kube_reconcile *reconcile = userdata;
    struct write_setback setback = kube_write_record(&reconcile->write, reply);

    if (reply->ok) {
        accept_reply(reconcile, reply);
        return;
    }

    if (reconcile->noted)
        event_recovery_doubt(reconcile->host->event_recovery, reconcile->call.kind,
                             reconcile->noted, reconcile->announced_us);
    fail(reconcile, setback);
}

/* An object that is read by name may lie outside the selectors. No watch would ever update it. */
static bool may_cache_any_object(const struct kube_kind *kind)
{
    return !kind->label_selector && !kind->field_selector;
}

/* Create */

static void on_created(const struct kube_reply *reply, void *userdata)
{
    struct kube_reconcile *reconcile = userdata;
    const struct kube_write write = reconcile->write;
    struct write_setback setback = kube_write_record(&reconcile->write, reply);

    tell_answered(reconcile);
    if (reply->ok) {
        accept_reply(reconcile, reply);
    } else if (setback.fault == WRITE_CONFLICTED && may_cache_any_object(reconcile->call.kind)) {
        reconcile->announcement.reason = NULL;
        aim(reconcile, "GET", reconcile->call.kind, write.namespace, write.name);
        send_request(reconcile, NULL, on_written);
    } else if (setback.fault == WRITE_REFUSED) {
        hold_back(reconcile, setback);
    } else {
        fail(reconcile, setback);
    }
}

void kube_reconcile_create_then(struct kube_reconcile *reconcile, const struct kube_kind *kind,
                                json_object *object, void (*on_answer)(void *userdata),
                                void *userdata)
{
    aim(reconcile, "POST", kind, jget_str(object, "metadata.namespace"),
        jget_str(object, "metadata.name"));
    reconcile->call.on_answer = on_answer;
    reconcile->call.userdata = userdata;
    send_request(reconcile, object, on_created);
}

void kube_reconcile_create(struct kube_reconcile *reconcile, const struct kube_kind *kind,
                           json_object *object)
{
    kube_reconcile_create_then(reconcile, kind, object, NULL, NULL);
}

void kube_reconcile_create_one_of_many(struct kube_reconcile *reconcile,
                                       const struct kube_kind *kind, json_object *object)
{
    aim(reconcile, "POST", kind, jget_str(object, "metadata.namespace"),
        jget_str(object, "metadata.name"));
    reconcile->write.is_one_of_many = true;
    send_request(reconcile, object, on_created);
}

static void on_tried(const struct kube_reply *reply, void *userdata)
{
    struct kube_reconcile *reconcile = userdata;

    if (!reply->ok) {
        on_created(reply, reconcile);
        return;
    }
    kube_write_record(&reconcile->write, reply);
    reconcile->trial_passed = true;
    run_again(reconcile);
}

void kube_reconcile_try_create(struct kube_reconcile *reconcile, const struct kube_kind *kind,
                               json_object *object)
{
    aim(reconcile, "POST", kind, jget_str(object, "metadata.namespace"),
        jget_str(object, "metadata.name"));
    reconcile->write.is_dry_run = true;
    send_request(reconcile, object, on_tried);
}

/* Patch and delete */

/* The new notes replace the old ones, so they repeat each whose Event may not have been written. */
static void note_announcement(struct kube_reconcile *reconcile, const struct kube_object *object,
                              json_object *status)
{
    const struct kube_reconcile_host *host = reconcile->host;
    const struct kube_announcement *announcement = &reconcile->announcement;
    CLEANUP(string_list) struct string_list missing = {0};

    if (!announcement->reason || !kube_events_allow(host->events, object->uid))
        return;

    json_object *notes = jensure_array(status, EVENT_NOTES_KEY);
    event_recovery_note_unchecked(host->event_recovery, object->uid, notes);
    kube_events_note_unsent(host->events, object->uid, notes);
    event_notes_add(notes, (struct event_note){announcement->warning, announcement->reason,
                                               announcement->message, reconcile->announced_us});
    kube_crds_prune_status(host->crds, reconcile->call.kind, status, &missing);
    kube_crds_report_missing(host->crds, reconcile->call.kind, &missing);
    reconcile->noted = kube_object_stamp(object, sizeof(*object));
}

void kube_reconcile_patch(struct kube_reconcile *reconcile, const struct kube_kind *kind,
                          const struct kube_object *object, const char *subresource,
                          json_object *patch)
{
    aim(reconcile, "PATCH", kind, object->namespace, object->name);
    reconcile->write.subresource = arena_strdup(&reconcile->arena, subresource);
    if (!may_send(reconcile, patch))
        return;

    /* The notes come after the ledger has seen the patch, since they differ at each attempt. */
    if (kind->has_crd && jget(patch, "status"))
        note_announcement(reconcile, object, jget(patch, "status"));
    kube_write_send(&reconcile->write, reconcile->host->client, patch, on_written, reconcile);
}

void kube_reconcile_patch_strategically(struct kube_reconcile *reconcile,
                                        const struct kube_kind *kind,
                                        const struct kube_object *object, const char *subresource,
                                        json_object *patch)
{
    aim(reconcile, "PATCH", kind, object->namespace, object->name);
    reconcile->write.subresource = arena_strdup(&reconcile->arena, subresource);
    reconcile->write.is_strategic = true;
    send_request(reconcile, patch, on_written);
}

void kube_reconcile_set_finalizer(struct kube_reconcile *reconcile, const char *finalizer,
                                  bool present)
{
    const struct kube_object *object = kube_reconcile_object(reconcile);
    CLEANUP(json) json_object *patch = kube_finalizer_patch(object, finalizer, present);

    kube_reconcile_patch(reconcile, reconcile->host->kind, object, NULL, patch);
}

void kube_reconcile_delete(struct kube_reconcile *reconcile, const struct kube_kind *kind,
                           const struct kube_object *object, struct kube_delete_options options)
{
    const char *version = options.only_if_unchanged ? object->resource_version : NULL;
    CLEANUP(json) json_object *body = json_object_new_object();

    jset(body, "preconditions",
         JOBJ({"uid", jstr(object->uid)}, {"resourceVersion", jstr(version)}));
    if (options.grace_seconds > 0)
        jset(body, "gracePeriodSeconds", jint(options.grace_seconds));
    if (options.in_foreground)
        jset(body, "propagationPolicy", jstr("Foreground"));
    aim(reconcile, "DELETE", kind, object->namespace, object->name);
    send_request(reconcile, body, on_written);
}

/* Live reads */

static void on_confirmed(const struct kube_reply *reply, void *userdata)
{
    struct kube_reconcile *reconcile = userdata;
    CLEANUP(json) json_object *object = json_from_text(reply->body.data);
    const char *uid = jget_str(object, "metadata.uid");
    int64_t again_after_ms = UNCHANGED_CACHE_DELAY_MS;

    /* A 404 from something other than the API server proves nothing. */
    bool absent = reply->status == 404 && text_equal(jget_str(object, "reason"), "NotFound");
    struct kube_reply judged = *reply;
    judged.ok = absent || (reply->ok && uid);
    judged.message = text_or(reply->message, "the answer is not an object");

    struct write_setback setback = kube_write_record(&reconcile->write, &judged);
    if (!judged.ok) {
        fail(reconcile, setback);
        return;
    }

    if (!absent && may_cache_any_object(reconcile->call.kind))
        again_after_ms = store_reply(reconcile, reply);

    bool is_gone = absent || !text_equal(uid, reconcile->call.uid);
    if (is_gone || (reconcile->call.has_ended && reconcile->call.has_ended(object))) {
        reconcile->finished_uid = reconcile->call.uid;
        reconcile->host->reconciler->reconcile(reconcile);
    } else {
        end(reconcile, again_after_ms);
    }
}

void kube_reconcile_confirm_finished(struct kube_reconcile *reconcile, const struct kube_kind *kind,
                                     const struct kube_object *object,
                                     bool (*has_ended)(json_object *object))
{
    aim(reconcile, "GET", kind, object->namespace, object->name);
    reconcile->call.uid = arena_strdup(&reconcile->arena, object->uid);
    reconcile->call.has_ended = has_ended;
    send_request(reconcile, NULL, on_confirmed);
}
