#include "offline.h"

#include <curl/curl.h>

#include "controller/controller.h"
#include "kube/feed.h"

static const struct kube_kind *const kinds[] = {
    &vm_kind,
    &pod_kind,
    &claim_kind,
    &class_kind,
    &node_kind,
    &limit_range_kind,
    &quota_kind,
    &webhook_configuration_kind,
    &policy_kind,
    &policy_binding_kind,
    &related_kinds[RELATED_VOLUME_CLAIM],
    &related_kinds[RELATED_VOLUME],
    &related_kinds[RELATED_DATA_VOLUME],
    &related_kinds[RELATED_ATTACHMENT],
};

static struct controller *controller;

/* This keeps libcurl initialised between inputs, which would otherwise each pay for that. */
__attribute__((constructor)) static void init_curl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

static struct kube_cache *cache_of(const struct kube_kind *kind)
{
    return kube_caches_find(kube_manager_caches(controller->manager), kind);
}

const struct cluster *offline_start(void)
{
    static const struct kube_config config = {.server = "http://127.0.0.1:1"};
    static const struct pod_settings settings = {
        .launcher_image = "launcher",
        .cpu_ratio_milli = 10000,
        .emulation = true,
        .gpu_enabled = true,
    };
    /* With no burst, this rate holds the first request back for 1,000 seconds. */
    const struct kube_manager_options options = {
        .name = "fuzz", .user_agent = "fuzz", .qps_milli = 1};
    struct kube_manager *manager = NULL;
    struct error err;

    if (kube_manager_new(&config, &options, &manager, &err) < 0)
        abort();
    controller = controller_new(manager, &settings);
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
        kube_cache_commit_list(cache_of(kinds[i]), "1");
    return controller->cluster;
}

void offline_feed(struct slice line)
{
    struct slice object;
    struct slice kind;
    struct error err;

    if (!json_scan_member(line, "object", &object) || !json_scan_member(object, "kind", &kind))
        kind = (struct slice){"\"Pod\"", 5};
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
        if (json_scan_equal(kind, kinds[i]->resource->kind))
            kube_feed_event(cache_of(kinds[i]), line, &err);
    }
}

void offline_reconcile(void)
{
    kube_manager_set_active(controller->manager, true);
    controller_on_active(controller, true);
    uv_run(kube_client_loop(kube_manager_client(controller->manager)), UV_RUN_NOWAIT);
}

void offline_stop(void)
{
    controller_free(STEAL(controller));
}
