#include "cluster/cluster.h"

#include "base/text.h"
#include "cluster/agent_report.h"
#include "cluster/demand_sums.h"
#include "cluster/dra_kinds.h"
#include "cluster/dra_watch.h"
#include "cluster/guest_report.h"
#include "cluster/migrations.h"
#include "cluster/usage_pages.h"

/* With GPUs turned off the controller has no right to read these. It still watches claims and
 * classes, so that their deletion finishes. */
static const struct kube_kind *const kinds_only_for_gpus[] = {
    &usage_kind,  &node_kind,           &webhook_configuration_kind,
    &policy_kind, &policy_binding_kind, &related_kinds[RELATED_VOLUME],
};

static void rebuild_catalog(struct cluster *cluster)
{
    const struct map *classes = kube_cache_all(cluster->classes);
    struct gpu_catalog *catalog = &cluster->catalog;

    catalog->classes = xrealloc(catalog->classes, classes->len * sizeof(struct gpu_class *));
    catalog->len = 0;
    MAP_FOREACH(entry, classes)
        catalog->classes[catalog->len++] = entry->value;
}

/* The pod leaves the cache before its VM's next reconcile, which needs to know how it ended. */
static void remember_deleted_pod(struct cluster *cluster, const struct pod_record *pod)
{
    MAP_FOREACH(entry, kube_cache_by_index(cluster->vms, VMS_BY_POD_KEY, pod->meta.key)) {
        const struct vm_record *vm = entry->value;

        if (text_equal(vm->status.pod_uid, pod->meta.uid))
            kube_object_free(map_put(&cluster->deleted_pods, entry->key, pod_record_ending(pod)));
    }
}

static void forget_deleted_pod(struct cluster *cluster, const struct kube_change *change)
{
    const struct vm_record *vm = (const struct vm_record *)change->after;

    if (!vm || !vm->status.pod_uid)
        kube_object_free(map_remove(&cluster->deleted_pods, change->latest->key));
}

static void on_change(const struct kube_kind *kind, const struct kube_change *change,
                      void *userdata)
{
    struct cluster *cluster = userdata;

    demand_sums_note(cluster->demand_sums, kind, change);

    if (kind == &class_kind && cluster->settings.gpu_enabled)
        rebuild_catalog(cluster);
    else if (kind == &pod_kind && !change->after && change->source == KUBE_CHANGE_WATCHED)
        remember_deleted_pod(cluster, (const struct pod_record *)change->latest);
    else if (kind == &vm_kind)
        forget_deleted_pod(cluster, change);
}

struct cluster *cluster_new(struct kube_caches *caches, const struct pod_settings *settings)
{
    struct cluster *cluster = NEW(struct cluster);

    cluster->settings = *settings;
    cluster->caches = caches;
    cluster->vms = kube_caches_add(caches, &vm_kind);
    cluster->pods = kube_caches_add(caches, &pod_kind);
    cluster->claims = kube_caches_add(caches, &claim_kind);
    cluster->turns = kube_caches_add(caches, &turn_record_kind);
    cluster->guest_reports = kube_caches_add(caches, &guest_report_kind);
    cluster->agent_reports = kube_caches_add(caches, &agent_report_kind);
    cluster->migrations = kube_caches_add(caches, &migration_kind);
    cluster->classes = kube_caches_add(caches, &class_kind);
    cluster->nodes = kube_caches_add(caches, &node_kind);
    cluster->limit_ranges = kube_caches_add(caches, &limit_range_kind);
    cluster->quotas = kube_caches_add(caches, &quota_kind);
    cluster->webhooks = kube_caches_add(caches, &webhook_configuration_kind);
    cluster->policies = kube_caches_add(caches, &policy_kind);
    cluster->bindings = kube_caches_add(caches, &policy_binding_kind);
    cluster->device_classes = kube_caches_add(caches, &device_class_kind);
    cluster->resource_slices = kube_caches_add(caches, &resource_slice_kind);
    cluster->resource_claims = kube_caches_add(caches, &resource_claim_kind);
    cluster->claim_templates = kube_caches_add(caches, &claim_template_kind);
    kube_caches_add(caches, &usage_kind);
    for (int kind = 0; kind < RELATED_KIND_COUNT; kind++)
        cluster->related[kind] = kube_caches_add(caches, &related_kinds[kind]);

    if (settings->serves_virtink) {
        kube_caches_set_resource(caches, &vm_kind, &virtink_vm_resource);
        kube_caches_set_resource(caches, &migration_kind, &virtink_migration_resource);
    }
    for (size_t i = 0; !settings->gpu_enabled && i < ARRAY_LEN(kinds_only_for_gpus); i++)
        kube_caches_set_resource(caches, kinds_only_for_gpus[i], NULL);

    cluster->demand_sums = demand_sums_new(cluster->pods, cluster->claims);
    kube_caches_listen(caches, on_change, cluster);
    cluster->dra_watch = dra_watch_new(caches, settings->gpu_enabled);
    return cluster;
}

void cluster_free(struct cluster *cluster)
{
    if (!cluster)
        return;
    dra_watch_free(cluster->dra_watch);
    map_clear(&cluster->deleted_pods, kube_object_free);
    map_clear(&cluster->pods_being_created, kube_object_free);
    demand_sums_free(cluster->demand_sums);
    free(cluster->catalog.classes);
    free(cluster);
}
