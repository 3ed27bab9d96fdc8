#include "kube/kubeconfig.h"

#include <libgen.h>
#include <string.h>

#include "base/base64.h"
#include "base/buffer.h"
#include "base/fields.h"
#include "base/file.h"
#include "base/text.h"
#include "base/yaml.h"
#include "http/url.h"

/* A named cluster, user or context. It borrows from the list of files. */
struct definition {
    json_object *body;
    const char *folder;
};

static const struct field cluster_fields[] = {
    {FIELD("server", STRING, struct kube_config, server), .required = true},
    {FIELD("proxy-url", STRING, struct kube_config, proxy_url)},
    {FIELD("insecure-skip-tls-verify", BOOL, struct kube_config, insecure)},
    {FIELD("certificate-authority", STRING, struct kube_config, ca.path)},
    {FIELD("certificate-authority-data", STRING, struct kube_config, ca.data)},
    {0},
};

static const struct field user_fields[] = {
    {FIELD("client-certificate", STRING, struct kube_config, certificate.path)},
    {FIELD("client-certificate-data", STRING, struct kube_config, certificate.data)},
    {FIELD("client-key", STRING, struct kube_config, key.path)},
    {FIELD("client-key-data", STRING, struct kube_config, key.data)},
    {FIELD("token", STRING, struct kube_config, token.data)},
    {FIELD("tokenFile", STRING, struct kube_config, token.path)},
    {0},
};

/* Ignoring one of these settings would connect as a different user than the file says. */
static const char *const unsupported_user_keys[] = {"auth-provider", "username", "as", "as-groups"};

/* Appends {folder, document} to `files`. */
static int read_file(const char *path, json_object *files, struct error *err)
{
    CLEANUP(heap) char *text = NULL;
    CLEANUP(json) json_object *documents = NULL;
    size_t len = 0;

    if (file_read(path, YAML_MAX_BYTES, &text, &len, err) < 0)
        return error_code(err);
    if (yaml_read_documents(text, len, &documents, err) < 0)
        return error_under(err, "%s", path);
    if (jlen(documents) == 0)
        return 0;

    json_object *document = json_object_array_get_idx(documents, 0);
    if (!json_object_is_type(document, json_type_object))
        return error_set(err, -EINVAL, "%s is not a kubeconfig: expected a mapping", path);

    CLEANUP(heap) char *copy = xstrdup(path);
    jappend(files, JOBJ({"folder", jstr(dirname(copy))}, {"document", json_object_get(document)}));
    return 0;
}

static int find_definition(json_object *files, const char *kind, const char *name,
                           struct definition *ret, struct error *err)
{
    CLEANUP(heap) char *list = xasprintf("document.%ss", kind);

    JSON_FOREACH(file, files) {
        json_object *entry = jfind(jget(file, list), "name", name);
        if (entry) {
            *ret = (struct definition){jmember(entry, kind), jget_str(file, "folder")};
            return 0;
        }
    }
    return error_set(err, -ENOENT, "the kubeconfig has no %s named \"%s\"", kind, name);
}

static const char *resolve_path(const char *path, const char *folder, struct arena *arena)
{
    if (text_empty(path))
        return NULL;
    return path[0] == '/' ? path : arena_printf(arena, "%s/%s", folder, path);
}

static int resolve_pem(struct kube_secret *secret, const char *key, const char *folder,
                       struct arena *arena, struct error *err)
{
    secret->path = resolve_path(secret->path, folder, arena);
    secret->data = text_or(secret->data, NULL);
    if (!secret->data)
        return 0;
    if (secret->path)
        return error_set(err, -EINVAL, "has both %s and %s-data", key, key);

    secret->data = base64_decode(secret->data, arena);
    if (!secret->data) {
        error_fill(err, -EINVAL, "is not base64");
        return error_under(err, "%s-data", key);
    }
    return 0;
}

static int resolve_server(const char *tls_name, struct kube_config *config, struct error *err)
{
    if (text_empty(config->server)) {
        error_fill(err, -EINVAL, "must not be empty");
        return error_under(err, "server");
    }

    const char *scheme = strstr(config->server, "://") ? "" : "https://";
    CLEANUP(heap) char *server = xasprintf("%s%s", scheme, config->server);

    if (!text_empty(tls_name)) {
        CLEANUP(heap) char *given = STEAL(server);
        CLEANUP(heap) char *address = NULL;
        if (url_replace_host(given, tls_name, &server, &address, err) < 0)
            return error_under(err, "tls-server-name");
        config->connect_to = arena_strdup(&config->arena, address);
    }

    size_t len = strlen(server);
    while (server[len - 1] == '/')
        len--;
    config->server = arena_strndup(&config->arena, server, len);
    return 0;
}

static const char *describe_for_exec(json_object *cluster, struct kube_config *config)
{
    json_object *extension =
        jfind(jget(cluster, "extensions"), "name", "client.authentication.k8s.io/exec");
    CLEANUP(json) json_object *description = json_object_new_object();

    jset(description, "server", jstr(jget_str(cluster, "server")));
    jset(description, "tls-server-name", jstr(jget_str(cluster, "tls-server-name")));
    jset(description, "insecure-skip-tls-verify", config->insecure ? jbool(true) : NULL);
    jset(description, "proxy-url", jstr(config->proxy_url));
    jset(description, "config", json_object_get(jget(extension, "extension")));
    return arena_strdup(&config->arena, json_text(description));
}

static int resolve_cluster(const struct definition *cluster, struct kube_config *config,
                           struct error *err)
{
    if (fields_decode(cluster->body, cluster_fields, config, &config->arena, err) < 0 ||
        resolve_pem(&config->ca, "certificate-authority", cluster->folder, &config->arena, err) < 0)
        return error_code(err);
    if (config->insecure && (config->ca.data || config->ca.path))
        return error_set(err, -EINVAL,
                         "has both a certificate authority and insecure-skip-tls-verify");

    config->proxy_url = text_or(config->proxy_url, NULL);
    config->exec_cluster = describe_for_exec(cluster->body, config);
    return resolve_server(jget_str(cluster->body, "tls-server-name"), config, err);
}

static int resolve_exec(json_object *exec, const char *folder, struct kube_config *config,
                        struct error *err)
{
    const char *command = jget_str(exec, "command");

    if (text_empty(command) || text_empty(jget_str(exec, "apiVersion")))
        return error_set(err, -EINVAL, "needs a command and an apiVersion");
    if (text_equal(jget_str(exec, "interactiveMode"), "Always"))
        return error_set(err, -ENOTSUP, "interactiveMode Always is not supported");

    /* A command without a slash is looked up on PATH. */
    CLEANUP(json) json_object *copy = json_from_text(json_text(exec));
    if (copy && strchr(command, '/'))
        jset(copy, "command", jstr(resolve_path(command, folder, &config->arena)));
    config->exec = arena_strdup(&config->arena, json_text(copy));
    return 0;
}

static int resolve_user(const struct definition *user, struct kube_config *config,
                        struct error *err)
{
    struct arena *arena = &config->arena;

    for (size_t i = 0; i < ARRAY_LEN(unsupported_user_keys); i++) {
        if (jmember(user->body, unsupported_user_keys[i]))
            return error_set(err, -ENOTSUP, "%s is not supported", unsupported_user_keys[i]);
    }
    if (fields_decode(user->body, user_fields, config, arena, err) < 0 ||
        resolve_pem(&config->certificate, "client-certificate", user->folder, arena, err) < 0 ||
        resolve_pem(&config->key, "client-key", user->folder, arena, err) < 0)
        return error_code(err);

    config->token.data = text_or(config->token.data, NULL);
    config->token.path = resolve_path(config->token.path, user->folder, arena);

    bool has_certificate = config->certificate.data || config->certificate.path;
    if (has_certificate && !config->key.data && !config->key.path)
        return error_set(err, -EINVAL, "has a client certificate but no client-key");

    json_object *exec = jget(user->body, "exec");
    bool has_static = has_certificate || config->token.data || config->token.path;
    if (exec && !has_static && resolve_exec(exec, user->folder, config, err) < 0)
        return error_under(err, "exec");
    return 0;
}

static int resolve_context(json_object *files, const char *name, struct kube_config *config,
                           struct error *err)
{
    struct definition context;
    struct definition cluster;
    struct definition user;

    if (find_definition(files, "context", name, &context, err) < 0)
        return error_code(err);

    const char *cluster_name = text_or(jget_str(context.body, "cluster"), "");
    if (find_definition(files, "cluster", cluster_name, &cluster, err) < 0)
        return error_code(err);
    if (resolve_cluster(&cluster, config, err) < 0)
        return error_under(err, "clusters[%s]", cluster_name);

    const char *user_name = jget_str(context.body, "user");
    if (text_empty(user_name))
        return 0;
    if (find_definition(files, "user", user_name, &user, err) < 0)
        return error_code(err);
    if (user.body && resolve_user(&user, config, err) < 0)
        return error_under(err, "users[%s]", user_name);
    return 0;
}

int kubeconfig_load(const struct string_list *paths, struct kube_config *config, struct error *err)
{
    CLEANUP(json) json_object *files = json_object_new_array();

    for (size_t i = 0; i < paths->len; i++) {
        if (read_file(paths->items[i], files, err) < 0)
            return error_code(err);
    }
    JSON_FOREACH(file, files) {
        const char *name = jget_str(file, "document.current-context");
        if (!text_empty(name))
            return resolve_context(files, name, config, err);
    }
    return error_set(err, -EINVAL, "the kubeconfig sets no current-context");
}
