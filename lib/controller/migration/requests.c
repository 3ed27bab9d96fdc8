#include "controller/migration/requests.h"

#include "base/clock.h"
#include "base/text.h"
#include "controller/common/channel_call.h"
#include "controller/common/pod_creation.h"
#include "controller/migration/decide.h"
#include "kube/metrics.h"
#include "plan/control.h"
#include "pod/parts.h"
#include "pod/target_pod.h"

#define REQUEST_TIMEOUT_MS (10 * SECOND_MS)
#define WATCH_MS (3 * SECOND_MS)

static struct metric handover =
    METRIC(HISTOGRAM, "davit_migration_handover_seconds",
           "From a source's word that its guest is sent until the target runs that guest.");

/* A request that is under way. It lives in the reconcile's arena. */
struct inquiry {
    struct kube_reconcile *reconcile;
    const char *migration_uid;
    struct kube_object source;
    struct kube_object target;
    const struct kube_object *asked; /* One of those two. */
    int64_t asked_ms;
    const char *machine;
    void (*on_sent)(struct kube_reconcile *reconcile);
};

typedef void reply_handler(const struct channel_reply *reply, void *userdata);

static struct inquiry *inquiry_new(struct kube_reconcile *reconcile,
                                   const struct migration_observed *seen)
{
    struct arena *arena = &reconcile->arena;
    struct inquiry *inquiry = ARENA_NEW(arena, struct inquiry);

    inquiry->reconcile = reconcile;
    inquiry->migration_uid = arena_strdup(arena, seen->state->uid);
    if (seen->source)
        inquiry->source = channel_pod_identity(&seen->source->meta, arena);
    if (seen->target)
        inquiry->target = channel_pod_identity(&seen->target->meta, arena);
    inquiry->target.uid = arena_strdup(arena, seen->state->target_pod_uid);
    return inquiry;
}

/* Consumes `arguments`, which may be NULL. */
static void ask(struct inquiry *inquiry, const struct kube_object *pod,
                enum channel_operation operation, json_object *arguments, reply_handler *on_reply)
{
    const struct channel_call call = {
        .pod = pod,
        .operation = operation,
        .id = channel_operation_names[operation],
        .timeout_ms = REQUEST_TIMEOUT_MS + (operation == OPERATION_SEND ? WATCH_MS : 0),
        .arguments = arguments ? json_text(arguments) : NULL,
        .on_reply = on_reply,
        .userdata = inquiry,
    };

    inquiry->asked = pod;
    inquiry->asked_ms = clock_monotonic_ms();
    channel_call_start(kube_reconcile_client(inquiry->reconcile), &call);
    json_object_put(arguments);
}

/* Reports */

static struct kube_cache *reports_of(const struct inquiry *inquiry)
{
    const struct cluster *cluster = inquiry->reconcile->userdata;

    return kube_caches_find(cluster->caches, &migration_report_kind);
}

static struct migration_report last_report(const struct inquiry *inquiry)
{
    return migration_report_of(reports_of(inquiry), inquiry->reconcile->key, inquiry->migration_uid,
                               inquiry->target.uid);
}

/* The report after a request that has worked. */
static struct migration_report next_report(const struct inquiry *inquiry)
{
    struct migration_report report = last_report(inquiry);

    report.wait = (struct obstacle){0};
    report.failures = 0;
    report.ask_again_at = 0;
    return report;
}

static void store(const struct inquiry *inquiry, struct migration_report report)
{
    report.answer_count++;
    migration_report_store(reports_of(inquiry), &report);
}

static void finish(const struct inquiry *inquiry, struct migration_report report)
{
    store(inquiry, report);
    kube_reconcile_done(inquiry->reconcile, 0);
}

static void retry_later(const struct inquiry *inquiry, struct obstacle wait)
{
    struct migration_report report = last_report(inquiry);

    migration_report_back_off(&report, wait, clock_wall_seconds());
    finish(inquiry, report);
}

static void give_up(const struct inquiry *inquiry, struct obstacle fault)
{
    struct migration_report report = next_report(inquiry);

    report.fault = fault;
    finish(inquiry, report);
}

/* For a reply that is an error, or whose result is unreadable. */
static void take_failure(const struct inquiry *inquiry, const struct channel_reply *reply)
{
    struct arena *arena = &inquiry->reconcile->arena;
    const char *cause = reply->error ? text_or(reply->message, "") : "its answer is unreadable";
    struct migration_report report = last_report(inquiry);
    enum reason reason = report.stage ? REASON_MIGRATING : REASON_PREPARING_TARGET;

    if (reply->error == CHANNEL_UNSUPPORTED)
        report.fault = OBSTACLE(REASON_LAUNCHER_OUTDATED, "Pod %s is too old to migrate: %s.",
                                inquiry->asked->name, cause);
    migration_report_back_off(&report,
                              OBSTACLE(reply->error == CHANNEL_BUSY ? REASON_VM_BUSY : reason,
                                       "A request to pod %s has failed: %s", inquiry->asked->name,
                                       cause),
                              clock_wall_seconds());
    finish(inquiry, report);
}

/* A launcher that answers before its time is asked again a second later, and not in a loop. */
static int64_t next_watch_at(const struct inquiry *inquiry)
{
    return clock_monotonic_ms() - inquiry->asked_ms < SECOND_MS ? clock_wall_seconds() + 1 : 0;
}

/* Returns false if that has ended the reconcile. */
static bool read_description(const struct inquiry *inquiry, const struct channel_reply *reply,
                             struct description_report *ret)
{
    struct error err;

    if (reply->error ||
        description_report_read(reply->result, ret, &inquiry->reconcile->arena, &err) < 0)
        take_failure(inquiry, reply);
    else if (ret->blocker)
        give_up(inquiry, (struct obstacle){REASON_MIGRATION_BLOCKED, ret->blocker});
    else
        return true;
    return false;
}

/* The target pod */

static int build_target(const struct inquiry *inquiry, const struct migration_observed *seen,
                        json_object *source, json_object **ret, struct error *err)
{
    const struct cluster *cluster = inquiry->reconcile->userdata;
    const struct node_record *node = kube_cache_get(cluster->nodes, seen->source->node);
    CLEANUP(arena) struct arena arena = {0};
    CLEANUP(json) json_object *json = packed_json_parse(seen->vm->source);
    struct vm vm;
    const struct target_pod_spec spec = {
        .source = source,
        .vm = &vm,
        .owner_resource = kube_caches_resource(cluster->caches, &vm_kind),
        .state = seen->state,
        .node_selector = seen->migration->node_selector,
        .machine = inquiry->machine,
        .source_node = node ? &node->traits : NULL,
    };

    if (vm_decode(json, &seen->vm->meta, &vm, &arena, err) < 0 ||
        target_pod_build(&spec, ret, err) < 0)
        return error_code(err);
    migration_devices_adapt_pod(cluster, seen->vm, *ret);
    return 0;
}

static void create_from(const struct inquiry *inquiry, json_object *source)
{
    struct kube_reconcile *reconcile = inquiry->reconcile;
    const struct vm_record *vm = kube_reconcile_object(reconcile);
    struct arena *arena = &reconcile->arena;
    CLEANUP(json) json_object *pod = NULL;
    struct error err;

    /* Whatever has changed during the two requests has queued the VM again. */
    if (!vm || !vm->status.migration ||
        !text_equal(vm->status.migration->uid, inquiry->migration_uid)) {
        kube_reconcile_done(reconcile, 0);
        return;
    }

    const struct migration_observed seen = migration_observe(reconcile->userdata, vm, arena);
    if (migration_decide(&seen, arena).action != MIGRATION_CREATE_TARGET)
        kube_reconcile_done(reconcile, 0);
    else if (build_target(inquiry, &seen, source, &pod, &err) < 0)
        give_up(inquiry, OBSTACLE(REASON_INVALID_SPEC, "%s.", error_text(&err)));
    else
        reconcile_create_pod_as_it_is(reconcile, pod);
}

static void on_source_read(const struct kube_reply *reply, void *userdata)
{
    const struct inquiry *inquiry = userdata;
    struct arena *arena = &inquiry->reconcile->arena;
    CLEANUP(json) json_object *source = reply->ok ? json_from_text(reply->body.data) : NULL;

    if (text_equal(jget_str(source, "metadata.uid"), inquiry->source.uid))
        create_from(inquiry, source);
    else
        retry_later(inquiry, OBSTACLE(REASON_PREPARING_TARGET, "Pod %s cannot be read: %s",
                                      inquiry->source.name, text_or(reply->message, "it is gone")));
}

/* The cache has neither a pod's plan nor most of its spec. */
static void on_described_for_pod(const struct channel_reply *reply, void *userdata)
{
    struct inquiry *inquiry = userdata;
    struct description_report description = {0};
    CLEANUP(buffer) struct buffer path = {0};

    if (!read_description(inquiry, reply, &description))
        return;

    inquiry->machine = description.machine;
    kube_resource_path(&path, &pod_resource, inquiry->source.namespace, inquiry->source.name);
    const struct kube_request request = {
        .method = "GET", .path = path.data, .on_reply = on_source_read, .userdata = inquiry};
    kube_call_start(kube_reconcile_client(inquiry->reconcile), &request);
}

void migration_create_target(struct kube_reconcile *reconcile,
                             const struct migration_observed *seen)
{
    struct inquiry *inquiry = inquiry_new(reconcile, seen);

    ask(inquiry, &inquiry->source, OPERATION_DESCRIBE, NULL, on_described_for_pod);
}

/* receive */

static void on_received(const struct channel_reply *reply, void *userdata)
{
    const struct inquiry *inquiry = userdata;
    struct arena *arena = &inquiry->reconcile->arena;
    struct migration_report report = next_report(inquiry);
    struct receive_report answer = {0};
    struct error err;

    if (reply->error || receive_report_read(reply->result, &answer, arena, &err) < 0) {
        take_failure(inquiry, reply);
        return;
    }

    report.ticket = answer.is_ready ? answer.ticket : NULL;
    if (!report.ticket) {
        report.wait = (struct obstacle){REASON_PREPARING_TARGET,
                                        text_or(answer.waits_for, "The target is not ready.")};
        report.ask_again_at = next_watch_at(inquiry);
    }
    finish(inquiry, report);
}

static void on_described_for_links(const struct channel_reply *reply, void *userdata)
{
    struct inquiry *inquiry = userdata;
    struct description_report description = {0};

    if (!read_description(inquiry, reply, &description))
        return;

    const struct receive_request request = {inquiry->migration_uid, description.links};
    ask(inquiry, &inquiry->target, OPERATION_RECEIVE,
        fields_encode(receive_request_fields, &request), on_received);
}

void migration_ask_to_receive(struct kube_reconcile *reconcile,
                              const struct migration_observed *seen)
{
    struct inquiry *inquiry = inquiry_new(reconcile, seen);

    ask(inquiry, &inquiry->source, OPERATION_DESCRIBE, NULL, on_described_for_links);
}

/* send */

static struct obstacle sending_fault(const struct send_report *answer)
{
    enum reason reason = reason_from_name(answer->reason);
    bool is_fault = reason != REASON_NONE && reason != REASON_MIGRATION_SUCCEEDED;

    return (struct obstacle){is_fault ? reason : REASON_MIGRATION_BROKEN,
                             text_or(answer->message, "The launcher gives no cause.")};
}

static void on_send_reply(const struct channel_reply *reply, void *userdata)
{
    const struct inquiry *inquiry = userdata;
    struct migration_report report = next_report(inquiry);
    struct send_report answer = {0};
    struct error err;

    if (reply->error ||
        send_report_read(reply->result, &answer, &inquiry->reconcile->arena, &err) < 0) {
        take_failure(inquiry, reply);
        return;
    }

    report.ticket = NULL;
    report.lacks_ticket = answer.stage == SEND_UNKNOWN;
    report.stage = answer.stage;
    report.progress = answer.progress;
    if (answer.stage == SEND_FAILED)
        report.fault = sending_fault(&answer);
    else if (answer.stage != SEND_SENT)
        report.ask_again_at = next_watch_at(inquiry);

    if (answer.stage != SEND_SENT) {
        finish(inquiry, report);
        return;
    }
    report.sent_at = clock_stopwatch();
    store(inquiry, report);
    inquiry->on_sent(inquiry->reconcile);
}

void migration_ask_to_send(struct kube_reconcile *reconcile, const struct migration_observed *seen,
                           void (*on_sent)(struct kube_reconcile *reconcile))
{
    struct inquiry *inquiry = inquiry_new(reconcile, seen);
    const struct send_request request = {
        .id = seen->state->uid,
        .address = seen->report.ticket ? seen->target->ip : NULL,
        .ticket = seen->report.ticket,
        .wait_ms = WATCH_MS,
        .bytes_per_second = seen->migration->bytes_per_second,
    };

    inquiry->on_sent = on_sent;
    channel_call_prepare(kube_reconcile_client(reconcile), &inquiry->target, OPERATION_SETTLE);
    ask(inquiry, &inquiry->source, OPERATION_SEND, fields_encode(send_request_fields, &request),
        on_send_reply);
}

/* settle */

static void on_settled(const struct channel_reply *reply, void *userdata)
{
    const struct inquiry *inquiry = userdata;
    struct arena *arena = &inquiry->reconcile->arena;
    struct migration_report report = next_report(inquiry);
    bool is_source = inquiry->asked == &inquiry->source;
    struct settle_report answer = {0};
    struct error err;

    if (reply->error || settle_report_read(reply->result, &answer, arena, &err) < 0) {
        take_failure(inquiry, reply);
    } else if (!answer.is_settled) {
        retry_later(inquiry, OBSTACLE(REASON_MIGRATING, "Pod %s has yet to resume the guest.",
                                      inquiry->asked->name));
    } else {
        if (!is_source && report.sent_at > 0)
            metric_observe(&handover, NULL, clock_stopwatch() - report.sent_at);
        report.settled = is_source ? WINNER_SOURCE : WINNER_TARGET;
        finish(inquiry, report);
    }
}

void migration_settle(struct kube_reconcile *reconcile, const struct migration_observed *seen,
                      const struct pod_record *pod)
{
    struct inquiry *inquiry = inquiry_new(reconcile, seen);
    const struct vm_status *status = &seen->vm->status;
    bool is_source = text_equal(pod->meta.uid, seen->state->source_pod_uid);

    /* A pause may have come since the annotation was copied. A later reset has yet to happen. */
    const struct control control = {status->paused, status->power_cut_at != 0, pod->control.resets};
    CLEANUP(json) json_object *encoded = fields_encode(control_fields, &control);
    const struct settle_request request = {
        .id = seen->state->uid,
        .winner = is_source ? WINNER_SOURCE : WINNER_TARGET,
        .control = is_source ? NULL : json_text(encoded),
    };

    ask(inquiry, is_source ? &inquiry->source : &inquiry->target, OPERATION_SETTLE,
        fields_encode(settle_request_fields, &request), on_settled);
}
