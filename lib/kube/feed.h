/* Takes the API server's text into a cache. What the cache has already is not parsed, and most of
 * what a controller hears is the echo of its own writes. It does no I/O. */
#pragma once

#include "kube/cache.h"

enum watch_outcome {
    WATCH_GOES_ON,
    WATCH_SKIPPED, /* The object is unreadable. */
    WATCH_MUST_RESUME,
    WATCH_MUST_RELIST,
};

/* One line of a watch. All but the first outcome fill `err`. */
enum watch_outcome kube_feed_event(struct kube_cache *cache, struct slice line, struct error *err);

/* One item of a list. */
int kube_feed_listed(struct kube_cache *cache, struct slice item, struct error *err);

/* As kube_cache_absorb(). */
bool kube_feed_reply(struct kube_cache *cache, struct slice body);
