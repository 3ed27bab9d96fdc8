#include "kube/feed.h"

#include "base/text.h"

static enum watch_outcome read_failure(struct slice text, struct error *err)
{
    CLEANUP(json) json_object *status = NULL;

    json_parse(text.data, text.len, &status, err);
    error_fill(err, -EIO, "%s", text_or(jget_str(status, "message"), "the watch has failed"));
    return jget_int(status, "code") == 429 ? WATCH_MUST_RESUME : WATCH_MUST_RELIST;
}

static enum watch_outcome refuse_event(const char *problem, struct error *err)
{
    error_fill(err, -EINVAL, "a watch event %s", problem);
    return WATCH_MUST_RELIST;
}

enum watch_outcome kube_feed_event(struct kube_cache *cache, struct slice line, struct error *err)
{
    CLEANUP(json) json_object *object = NULL;
    struct slice type;
    struct slice text;

    if (!json_scan_member(line, "type", &type) || type.len < 2 ||
        !json_scan_find(line, "object", &text))
        return refuse_event("is malformed", err);

    /* Most events echo a write whose reply is in the cache, so only their first fields are read. */
    CLEANUP(kube_object) struct kube_object *stamp = kube_object_peek(text);
    bool may_be_echo = !text_empty(stamp->resource_version) && !json_scan_equal(type, "DELETED") &&
                       !json_scan_equal(type, "ERROR");
    if (may_be_echo && kube_cache_confirm_watched(cache, stamp))
        return WATCH_GOES_ON;

    if (!json_scan_cut(&text))
        return refuse_event("is malformed", err);
    if (json_scan_equal(type, "ERROR"))
        return read_failure(text, err);
    if (text_empty(stamp->resource_version))
        return refuse_event("has no resourceVersion", err);
    if (kube_object_parse_as(text, kube_cache_shape(cache, stamp->name), &object, err) < 0)
        return WATCH_SKIPPED;

    CLEANUP(heap) char *name = xstrndup(type.data + 1, type.len - 2);
    kube_cache_apply_event(cache, name, object);
    return WATCH_GOES_ON;
}

int kube_feed_listed(struct kube_cache *cache, struct slice item, struct error *err)
{
    CLEANUP(kube_object) struct kube_object *stamp = kube_object_peek(item);
    CLEANUP(json) json_object *object = NULL;

    if (kube_cache_confirm_listed(cache, stamp))
        return 0;
    if (kube_object_parse_as(item, kube_cache_shape(cache, stamp->name), &object, err) < 0)
        return error_code(err);
    kube_cache_add_listed(cache, object);
    return 0;
}

void kube_feed_refresh(struct kube_cache *cache, struct slice body)
{
    CLEANUP(json) json_object *object = NULL;
    struct error ignored;

    if (kube_object_parse_as(body, kube_cache_shape(cache, NULL), &object, &ignored) == 0)
        kube_cache_refresh(cache, object);
}

bool kube_feed_reply(struct kube_cache *cache, struct slice body)
{
    CLEANUP(kube_object) struct kube_object *stamp = kube_object_peek(body);
    CLEANUP(json) json_object *object = NULL;
    struct error ignored;

    return kube_cache_lacks(cache, stamp) &&
           kube_object_parse_as(body, kube_cache_shape(cache, stamp->name), &object, &ignored) ==
               0 &&
           kube_cache_absorb(cache, object);
}
