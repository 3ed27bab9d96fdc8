#include "kube/events.h"

#include <sys/queue.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/random.h"
#include "base/timer.h"

#define RETRY_PAUSE_MS (10 * SECOND_MS)

enum {
    MAX_WAITING = 1000,
    MAX_ATTEMPTS = 12
};

static const struct kube_resource event_resource = {"v1", "Event", "events"};

struct waiting_event {
    char *text;
    bool exists;
    int attempts;
    STAILQ_ENTRY(waiting_event) link;
};

struct kube_events {
    struct kube_client *client;
    const char *component;
    struct event_log log;
    STAILQ_HEAD(, waiting_event) waiting; /* The first is being sent. */
    size_t waiting_count;
    struct kube_call *call;
    struct timer *pause;
};

static void send_first(void *userdata);

static void drop_first(struct kube_events *events)
{
    struct waiting_event *first = STAILQ_FIRST(&events->waiting);

    STAILQ_REMOVE_HEAD(&events->waiting, link);
    events->waiting_count--;
    free(first->text);
    free(first);
}

static void on_reply(const struct kube_reply *reply, void *userdata)
{
    struct kube_events *events = userdata;
    struct waiting_event *first = STAILQ_FIRST(&events->waiting);
    bool may_pass = reply->status == 0 || reply->status >= 500;

    events->call = NULL;
    if (may_pass && ++first->attempts < MAX_ATTEMPTS) {
        timer_start(events->pause, random_between(RETRY_PAUSE_MS / 10, RETRY_PAUSE_MS));
        return;
    }

    if (reply->status == 404 && first->exists) {
        first->exists = false; /* The earlier Event has expired. */
    } else {
        if (!reply->ok && reply->status != 409)
            LOG(DEBUG, "dropping an Event", {"error", reply->message});
        drop_first(events);
    }
    send_first(events);
}

static void send_first(void *userdata)
{
    struct kube_events *events = userdata;
    const struct waiting_event *first = STAILQ_FIRST(&events->waiting);

    if (!first)
        return;

    CLEANUP(json) json_object *event = json_from_text(first->text);
    CLEANUP(buffer) struct buffer path = {0};
    kube_resource_path(&path, &event_resource, jget_str(event, "metadata.namespace"),
                       first->exists ? jget_str(event, "metadata.name") : NULL);

    const struct kube_request request = {
        .method = first->exists ? "PATCH" : "POST",
        .path = path.data,
        .body = event,
        .on_reply = on_reply,
        .userdata = events,
    };
    events->call = kube_call_start(events->client, &request);
}

void kube_events_emit(struct kube_events *events, const struct kube_event *event)
{
    CLEANUP(json) json_object *object = NULL;

    if (events->waiting_count < MAX_WAITING)
        object = event_log_record(&events->log, event, events->component, clock_wall_us());
    if (!object)
        return;

    struct waiting_event *waiting = NEW(struct waiting_event);
    waiting->text = xstrdup(json_text(object));
    waiting->exists = jget_int(object, "count") > 1;
    STAILQ_INSERT_TAIL(&events->waiting, waiting, link);
    if (++events->waiting_count == 1)
        send_first(events);
}

bool kube_events_idle(const struct kube_events *events)
{
    return events->waiting_count == 0;
}

struct kube_events *kube_events_new(struct kube_client *client, const char *component)
{
    struct kube_events *events = NEW(struct kube_events);

    events->client = client;
    events->component = component;
    events->pause = timer_new(kube_client_loop(client), send_first, events);
    STAILQ_INIT(&events->waiting);
    return events;
}

void kube_events_free(struct kube_events *events)
{
    if (!events)
        return;
    kube_call_cancel(events->call);
    timer_free(events->pause);
    while (events->waiting_count > 0)
        drop_first(events);
    event_log_cleanup(&events->log);
    free(events);
}
