#include "cluster/budget.h"

#include <inttypes.h>

#include "base/text.h"

static int64_t count_taken(const struct cluster *cluster, const char *namespace,
                           const char *resource)
{
    int64_t taken = 0;

    MAP_FOREACH(entry, kube_cache_by_index(cluster->pods, PODS_CHARGED_TO, namespace)) {
        const struct pod_record *pod = entry->value;
        taken += resource_counts_get(pod->requests, resource);
    }
    MAP_FOREACH(entry, &cluster->pods_being_created) {
        const struct pod_record *pod = entry->value;
        if (text_equal(pod->meta.namespace, namespace) &&
            !kube_cache_get(cluster->pods, entry->key))
            taken += resource_counts_get(pod->requests, resource);
    }
    return taken;
}

/* The refusal is in the API server's words, since either check may be the one that refuses. */
static const char *check(const struct cluster *cluster, const struct quota_record *quota,
                         const struct pod_record *pod, struct arena *arena)
{
    for (size_t i = 0; i < quota->hard.len; i++) {
        const struct resource_count *limit = &quota->hard.items[i];
        int64_t asked = resource_counts_get(pod->requests, limit->resource);
        int64_t taken = count_taken(cluster, pod->meta.namespace, limit->resource);

        if (asked == 0 || taken + asked <= limit->count)
            continue;

        const char *key = arena_printf(arena, QUOTA_PREFIX "%s", limit->resource);
        return arena_printf(arena,
                            "exceeded quota: %s, requested: %s=%" PRId64 ", used: %s=%" PRId64
                            ", limited: %s=%" PRId64,
                            quota->meta.name, key, asked, key, taken, key, limit->count);
    }
    return NULL;
}

const char *budget_refusal(const struct cluster *cluster, const struct pod_record *pod,
                           struct arena *arena)
{
    MAP_FOREACH(entry, kube_cache_by_index(cluster->quotas, BY_NAMESPACE, pod->meta.namespace)) {
        const char *refusal = check(cluster, entry->value, pod, arena);

        if (refusal)
            return refusal;
    }
    return NULL;
}
