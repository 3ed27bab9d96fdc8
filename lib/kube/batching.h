/* Saves CPU time while the API server is overloaded. Its replies then come one by one, and waking
 * for each costs more than handling it. So the loop sleeps for a small part of one request's time,
 * and handles together all that has arrived. Loop thread only. */
#pragma once

#include "kube/client.h"

struct kube_batching;

/* Borrows `client`. The caller owns the result. */
struct kube_batching *kube_batching_start(const struct kube_client *client);

/* Consumes `batching`, which may be NULL. */
void kube_batching_free(struct kube_batching *batching);

/* How long to sleep, for a load as kube_client_load() reports it. */
int64_t kube_batching_pause_ms(struct kube_load load);
