#include "base/clock.h"
#include "kube/credentials.h"
#include "kube/environment.h"
#include "support.h"

static const char *config_text(const char *cluster, const char *user)
{
    return arena_printf(&test_arena,
                        "current-context: c\n"
                        "contexts: [{name: c, context: {cluster: k, user: u}}]\n"
                        "clusters: [{name: k, cluster: {%s}}]\n"
                        "users: [{name: u, user: {%s}}]\n",
                        cluster, user);
}

static const char *load(struct kube_environment environment, struct kube_config *config)
{
    struct error err;

    if (kube_config_load(&environment, config, &err) < 0)
        return arena_strdup(&test_arena, error_text(&err));
    return "";
}

static const char *load_one(const char *cluster, const char *user, struct kube_config *config)
{
    const char *path = temp_file("config", config_text(cluster, user));

    return load((struct kube_environment){.explicit_path = path}, config);
}

TEST(first_definition_wins_and_paths_follow_their_file)
{
    CLEANUP(kube_config) struct kube_config config = {0};
    const char *first = temp_file("one/config", "users: [{name: u, user: {tokenFile: token}}]");
    const char *second =
        temp_file("two/config", config_text("server: 'https://host/prefix/', "
                                            "certificate-authority: pki/ca.crt",
                                            "client-certificate: lost.crt, client-key: lost.key"));
    const char *third = temp_file("three", "current-context: other");
    const char *list = arena_printf(&test_arena, "%s::%s:%s:%s:%s", temp_file("missing", NULL),
                                    temp_file("empty", ""), first, second, third);

    ck_assert_str_eq(load((struct kube_environment){.kubeconfig = list}, &config), "");
    ck_assert_str_eq(config.server, "https://host/prefix");
    ck_assert_str_eq(config.ca.path, temp_file("two/pki/ca.crt", NULL));
    ck_assert_str_eq(config.token.path, temp_file("one/token", NULL));
    ck_assert_ptr_null(config.certificate.path);
}

TEST(an_explicit_file_stands_alone)
{
    CLEANUP(kube_config) struct kube_config config = {0};
    const struct kube_environment environment = {
        .explicit_path = temp_file("missing", NULL),
        .kubeconfig = temp_file("config", config_text("server: host", "")),
    };

    assert_contains(load(environment, &config), "missing: No such file");
}

TEST(a_pod_uses_its_service_account)
{
    CLEANUP(kube_config) struct kube_config config = {0};

    load((struct kube_environment){.service_host = "fd00::1", .service_port = "443"}, &config);
    ck_assert_str_eq(config.server, "https://[fd00::1]:443");
    assert_contains(config.token.path, "serviceaccount/token");
}

TEST(tls_server_name_goes_into_the_url)
{
    CLEANUP(kube_config) struct kube_config config = {0};

    load_one("server: 'https://10.0.0.1:6443', tls-server-name: api.example.com, "
             "certificate-authority-data: \"UEVN\\n\"",
             "", &config);
    ck_assert_str_eq(config.server, "https://api.example.com:6443");
    ck_assert_str_eq(config.connect_to, "10.0.0.1:6443");
    ck_assert_str_eq(config.ca.data, "PEM");
}

static const struct {
    const char *user;
    const char *command; /* Its end; NULL if no plugin is to run. */
} exec_cases[] = {
    {"exec: {apiVersion: v, command: helper}", "\"helper\""},
    {"exec: {apiVersion: v, command: bin/helper}", "/bin/helper\""},
    {"exec: {apiVersion: v, command: helper}, token: static", NULL},
};

TABLE_TEST(exec_command_is_resolved_only_with_a_slash, exec_cases)
{
    CLEANUP(kube_config) struct kube_config config = {0};

    ck_assert_str_eq(load_one("server: host", exec_cases[_i].user, &config), "");
    if (exec_cases[_i].command)
        assert_contains(config.exec, exec_cases[_i].command);
    else
        ck_assert_ptr_null(config.exec);
}

static const struct {
    const char *cluster;
    const char *user;
    const char *error;
} bad_configs[] = {
    {"", "", "clusters[k].server: is required"},
    {"server: ''", "", "clusters[k].server: must not be empty"},
    {"server: h, certificate-authority: f, certificate-authority-data: UEVN", "",
     "clusters[k]: has both certificate-authority and certificate-authority-data"},
    {"server: h, certificate-authority: f, insecure-skip-tls-verify: true", "",
     "clusters[k]: has both a certificate authority and insecure-skip-tls-verify"},
    {"server: h", "client-key-data: '!!'", "users[u].client-key-data: is not base64"},
    {"server: h", "client-certificate: f", "users[u]: has a client certificate but no client-key"},
    {"server: h", "as: admin", "users[u]: as is not supported"},
    {"server: h", "exec: {command: x}", "users[u].exec: needs a command and an apiVersion"},
};

TABLE_TEST(bad_kubeconfig_names_the_field, bad_configs)
{
    CLEANUP(kube_config) struct kube_config config = {0};

    ck_assert_str_eq(load_one(bad_configs[_i].cluster, bad_configs[_i].user, &config),
                     bad_configs[_i].error);
}

TEST(files_are_read_again_as_they_age)
{
    const struct kube_config config = {.token.path = temp_file("token", " one\n"),
                                       .ca.path = temp_file("ca", "old")};
    struct kube_credentials *credentials = NULL;
    struct error err;

    ck_assert_int_eq(
        kube_credentials_new(uv_default_loop(), &config, NULL, NULL, &credentials, &err), 0);
    int64_t start = clock_monotonic_ms();
    temp_file("token", "two");
    temp_file("ca", "new");

    kube_credentials_refresh(credentials, start);
    ck_assert_str_eq(kube_credentials_token(credentials), "one");
    kube_credentials_refresh(credentials, start + MINUTE_MS);
    ck_assert_str_eq(kube_credentials_token(credentials), "two");
    ck_assert_str_eq(kube_credentials_tls(credentials).ca, "old");

    temp_file("token", "\n");
    kube_credentials_refresh(credentials, start + 6 * MINUTE_MS);
    ck_assert_str_eq(kube_credentials_token(credentials), "two");
    ck_assert_str_eq(kube_credentials_tls(credentials).ca, "new");

    kube_credentials_free(credentials);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}
