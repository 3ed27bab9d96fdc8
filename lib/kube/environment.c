#include "kube/environment.h"

#include <string.h>
#include <unistd.h>

#include "base/string_list.h"
#include "base/text.h"
#include "kube/kubeconfig.h"

#define SERVICE_ACCOUNT_DIR "/var/run/secrets/kubernetes.io/serviceaccount"

struct kube_environment kube_environment_read(const char *explicit_path)
{
    return (struct kube_environment){
        .explicit_path = explicit_path,
        .kubeconfig = getenv("KUBECONFIG"),
        .home = getenv("HOME"),
        .service_host = getenv("KUBERNETES_SERVICE_HOST"),
        .service_port = getenv("KUBERNETES_SERVICE_PORT"),
    };
}

static void load_in_cluster(const struct kube_environment *environment, struct kube_config *config)
{
    const char *host = environment->service_host;
    const char *port = environment->service_port;

    config->server = strchr(host, ':') ? arena_printf(&config->arena, "https://[%s]:%s", host, port)
                                       : arena_printf(&config->arena, "https://%s:%s", host, port);
    config->ca.path = SERVICE_ACCOUNT_DIR "/ca.crt";
    config->token.path = SERVICE_ACCOUNT_DIR "/token";
}

static int load_existing(const char *path_list, struct kube_config *config, struct error *err)
{
    CLEANUP(string_list) struct string_list listed = {0};
    CLEANUP(string_list) struct string_list existing = {0};

    string_list_split(&listed, path_list, ":");
    for (size_t i = 0; i < listed.len; i++) {
        if (access(listed.items[i], F_OK) == 0)
            string_list_add(&existing, listed.items[i]);
    }
    if (existing.len == 0)
        return error_set(err, -ENOENT,
                         "no kubeconfig at %s; pass --kubeconfig, set KUBECONFIG or run in a pod",
                         path_list);
    return kubeconfig_load(&existing, config, err);
}

int kube_config_load(const struct kube_environment *environment, struct kube_config *config,
                     struct error *err)
{
    if (!text_empty(environment->explicit_path)) {
        CLEANUP(string_list) struct string_list paths = {0};
        string_list_add(&paths, environment->explicit_path);
        return kubeconfig_load(&paths, config, err);
    }
    if (!text_empty(environment->kubeconfig))
        return load_existing(environment->kubeconfig, config, err);
    if (!text_empty(environment->service_host) && !text_empty(environment->service_port)) {
        load_in_cluster(environment, config);
        return 0;
    }

    CLEANUP(heap) char *path = xasprintf("%s/.kube/config", text_or(environment->home, "~"));
    return load_existing(path, config, err);
}
