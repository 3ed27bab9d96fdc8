/* Watches ConfigMaps through lib/kube and prints each change, for test_client.py.
 * Usage: informer-driver NAMESPACE LABEL_SELECTOR, with $KUBECONFIG set. */
#include <stdio.h>

#include "base/text.h"
#include "kube/environment.h"
#include "kube/informer.h"

struct config_map {
    struct kube_object meta;
    const char *value;
};

static bool decode(json_object *json, struct kube_object *record)
{
    ((struct config_map *)record)->value =
        arena_strdup(&record->arena, jget_str(json, "data.value"));
    return true;
}

static void on_change(const struct kube_change *change, void *userdata)
{
    const struct config_map *map = (const struct config_map *)change->latest;
    const char *verb = change->before ? "update" : "add";

    (void)userdata;
    if (!change->after)
        verb = change->source == KUBE_CHANGE_LISTED ? "tombstone" : "delete";
    printf("%s %s=%s\n", verb, map->meta.name, text_or(map->value, ""));
}

static void on_listed(void *userdata)
{
    (void)userdata;
    puts("listed");
}

static void on_signal(uv_signal_t *handle, int number)
{
    (void)number;
    uv_stop(handle->loop);
    uv_close((uv_handle_t *)handle, NULL);
}

int main(int argc, char **argv)
{
    static const struct kube_resource resource = {"v1", "ConfigMap", "configmaps"};
    static const struct kube_cache_type type = {
        sizeof(struct config_map), decode, {0}, on_change, NULL};
    const struct kube_environment environment = kube_environment_read(NULL);
    const struct kube_client_options options = {.user_agent = "informer-driver"};
    CLEANUP(kube_config) struct kube_config config = {0};
    uv_loop_t *loop = uv_default_loop();
    struct kube_client *client = NULL;
    uv_signal_t stop;
    struct error err;

    if (argc != 3)
        return 2;
    if (kube_config_load(&environment, &config, &err) < 0 ||
        kube_client_new(loop, &config, &options, &client, &err) < 0) {
        fprintf(stderr, "%s\n", error_text(&err));
        return 1;
    }

    const struct kube_informer_options watched = {
        .resource = &resource,
        .namespace = argv[1],
        .label_selector = argv[2],
        .on_listed = on_listed,
    };
    struct kube_cache *cache = kube_cache_new(&type, NULL);
    struct kube_informer *informer = kube_informer_start(client, cache, &watched);

    setlinebuf(stdout);
    signal(SIGPIPE, SIG_IGN);
    uv_signal_init(loop, &stop);
    uv_signal_start(&stop, on_signal, SIGTERM);
    uv_run(loop, UV_RUN_DEFAULT);

    kube_informer_free(informer);
    kube_cache_free(cache);
    kube_client_free(client);
    uv_run(loop, UV_RUN_DEFAULT);
    return uv_loop_close(loop) == 0 ? 0 : 1;
}
