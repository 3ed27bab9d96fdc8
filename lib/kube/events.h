/* Sends Events in the background. It never delays its caller: when 1,000 wait, more are dropped. */
#pragma once

#include "kube/client.h"
#include "kube/event_log.h"

struct kube_events;

/* Borrows `client` and `component`. The caller owns the result. */
struct kube_events *kube_events_new(struct kube_client *client, const char *component);

/* Consumes `events`, which may be NULL, dropping what has not been sent. */
void kube_events_free(struct kube_events *events);

/* Copies `event`. */
void kube_events_emit(struct kube_events *events, const struct kube_event *event);

bool kube_events_idle(const struct kube_events *events);
