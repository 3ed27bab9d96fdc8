#include "offline.h"

#include <curl/curl.h>

#include "controller/controller.h"
#include "kube/feed.h"

static uv_loop_t loop;
static struct kube_client *client;
static struct controller *controller;

struct controller *offline_start(void)
{
    static const struct kube_config config = {.server = "http://127.0.0.1:1"};
    static const struct pod_settings settings = {
        .launcher_image = "launcher",
        .cpu_ratio_milli = 10000,
        .emulation = true,
        .gpu_enabled = true,
    };
    /* A rate limit that admits nothing. */
    const struct kube_client_options options = {.user_agent = "fuzz", .qps = 1e-9};
    struct error err;

    if (!loop.data) {
        curl_global_init(CURL_GLOBAL_DEFAULT);
        uv_loop_init(&loop);
        loop.data = &loop;
    }
    if (kube_client_new(&loop, &config, &options, &client, &err) < 0)
        abort();
    controller = controller_new(client, &settings, NULL, NULL);
    for (int i = 0; i < KIND_COUNT; i++)
        kube_cache_commit_list(controller->kinds[i].cache, "1");
    return controller;
}

void offline_feed(struct slice line)
{
    struct slice object;
    struct slice kind;
    struct error err;

    if (!json_scan_member(line, "object", &object) || !json_scan_member(object, "kind", &kind))
        kind = (struct slice){"\"Pod\"", 5};
    for (int i = 0; i < KIND_COUNT; i++) {
        if (json_scan_equal(kind, controller->kinds[i].resource->kind))
            kube_feed_event(controller->kinds[i].cache, line, &err);
    }
}

void offline_reconcile(void)
{
    controller_set_active(controller, true);
    uv_run(&loop, UV_RUN_NOWAIT);
}

void offline_stop(void)
{
    controller_stop(controller);
    kube_client_free(client);
    controller_free(controller);
    uv_run(&loop, UV_RUN_DEFAULT);
}
