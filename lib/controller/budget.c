#include "controller/budget.h"

#include <inttypes.h>
#include <string.h>

#include "api/group.h"
#include "base/text.h"
#include "controller/pod_record.h"
#include "controller/watches.h"

#define QUOTA_PREFIX "requests."

struct quota_record {
    struct kube_object meta;
    struct amounts hard; /* Of slots only. */
};

/* Whether a scoped quota covers a pod is left to the API server. */
static bool decode_quota(json_object *json, struct kube_object *object)
{
    struct quota_record *quota = (struct quota_record *)object;
    CLEANUP(json) json_object *slots = json_object_new_object();
    json_object *hard = jget(json, "spec.hard");

    if (!json_object_is_type(hard, json_type_object) || jlen(jget(json, "spec.scopes")) > 0 ||
        jget(json, "spec.scopeSelector"))
        return false;

    json_object_object_foreach(hard, key, amount) {
        if (text_starts_with(key, QUOTA_PREFIX) && is_slot_resource(key + strlen(QUOTA_PREFIX)))
            jset(slots, key + strlen(QUOTA_PREFIX), json_object_get(amount));
    }
    quota->hard = amounts_from_list(slots, &object->arena);
    return quota->hard.len > 0;
}

static void enqueue_namespace(struct kind *kind, const char *namespace)
{
    MAP_FOREACH(entry, kube_cache_all(kind->cache)) {
        const struct kube_object *object = entry->value;
        if (text_equal(object->namespace, namespace))
            kind_enqueue(kind, entry->key);
    }
}

static void on_quota_change(const struct kube_change *change, void *userdata)
{
    struct controller *controller = userdata;
    const struct quota_record *before = (const struct quota_record *)change->before;
    const struct quota_record *after = (const struct quota_record *)change->after;

    if (!before || (after && amounts_equal(before->hard, after->hard)))
        return;
    enqueue_namespace(&controller->claims, before->meta.namespace);
    enqueue_namespace(&controller->vms, before->meta.namespace);
}

const struct kube_cache_type quota_cache_type = {
    .record_size = sizeof(struct quota_record),
    .decode = decode_quota,
    .indexers = {[BY_NAMESPACE] = kube_index_namespace},
    .on_change = on_quota_change,
};

static int64_t count_taken(const struct controller *controller, const char *namespace,
                           const char *resource)
{
    int64_t taken = 0;

    MAP_FOREACH(entry, kube_cache_by_index(controller->pods.cache, PODS_CHARGED_TO, namespace)) {
        const struct pod_record *pod = entry->value;
        taken += amounts_count(pod->requests, resource);
    }
    MAP_FOREACH(entry, &controller->unborn_pods) {
        const struct pod_record *pod = entry->value;
        if (text_equal(pod->meta.namespace, namespace) &&
            !kube_cache_get(controller->pods.cache, entry->key))
            taken += amounts_count(pod->requests, resource);
    }
    return taken;
}

/* In the API server's words, since either may be the one to refuse. */
static const char *check(const struct controller *controller, const struct quota_record *quota,
                         const struct pod_record *pod, struct arena *arena)
{
    for (size_t i = 0; i < quota->hard.len; i++) {
        const struct amount *limit = &quota->hard.items[i];
        int64_t asked = amounts_count(pod->requests, limit->resource);
        int64_t taken = count_taken(controller, pod->meta.namespace, limit->resource);

        if (asked > 0 && taken + asked > limit->count)
            return arena_printf(arena,
                                "exceeded quota: %s, requested: " QUOTA_PREFIX "%s=%" PRId64
                                ", used: " QUOTA_PREFIX "%s=%" PRId64 ", limited: " QUOTA_PREFIX
                                "%s=%" PRId64,
                                quota->meta.name, limit->resource, asked, limit->resource, taken,
                                limit->resource, limit->count);
    }
    return NULL;
}

const char *budget_reserve(struct controller *controller, json_object *pod, struct arena *arena)
{
    const struct map *quotas = kube_cache_by_index(controller->quotas.cache, BY_NAMESPACE,
                                                   jget_str(pod, "metadata.namespace"));

    if (!quotas)
        return NULL;

    struct pod_record *record = (struct pod_record *)kube_object_new(pod, sizeof(*record));
    record->requests = amounts_from_pod_spec(jget(pod, "spec"), &record->meta.arena);
    MAP_FOREACH(entry, quotas) {
        const char *refusal = check(controller, entry->value, record, arena);

        if (refusal) {
            kube_object_free(record);
            return refusal;
        }
    }
    kube_object_free(map_put(&controller->unborn_pods, record->meta.key, record));
    return NULL;
}

void budget_settle(struct controller *controller, const char *namespace, const char *name)
{
    CLEANUP(heap) char *key = kube_key(namespace, name);

    kube_object_free(map_remove(&controller->unborn_pods, key));
}
