#include "kube/credentials.h"

#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "base/timer.h"
#include "kube/exec_plugin.h"

#define TOKEN_MAX_AGE_MS (50 * SECOND_MS)
#define PEM_MAX_AGE_MS (5 * MINUTE_MS)

enum {
    MAX_FILE_BYTES = 4 << 20
};
enum {
    CA,
    CERTIFICATE,
    KEY,
    TOKEN,
    SECRET_COUNT
};

struct current_secret {
    const char *path;
    char *text;
    int64_t stale_at_ms;
};

struct kube_credentials {
    uv_loop_t *loop;
    const struct kube_config *config;
    struct current_secret secrets[SECRET_COUNT];
    struct exec_plugin *plugin;
    struct timer *plugin_starter;
    int64_t plugin_stale_at_ms;
    kube_credentials_cb settled;
    void *userdata;
};

static void replace(struct current_secret *secret, const char *text)
{
    free(secret->text);
    secret->text = xstrdup(text_or(text, NULL));
}

static int reread(struct kube_credentials *credentials, int which, int64_t now_ms,
                  struct error *err)
{
    struct current_secret *secret = &credentials->secrets[which];
    CLEANUP(heap) char *text = NULL;

    if (!secret->path || now_ms < secret->stale_at_ms)
        return 0;

    secret->stale_at_ms = now_ms + (which == TOKEN ? TOKEN_MAX_AGE_MS : PEM_MAX_AGE_MS);
    if (file_read(secret->path, MAX_FILE_BYTES, &text, NULL, err) < 0)
        return error_code(err);
    if (text_empty(text_trim(text)))
        return error_set(err, -ENODATA, "%s is empty", secret->path);
    replace(secret, text);
    return 0;
}

static void on_plugin_done(const struct exec_credential *credential, const char *failure,
                           void *userdata)
{
    struct kube_credentials *credentials = userdata;

    credentials->plugin = NULL;
    if (credential) {
        /* A credential that arrives expired is still tried, or the plugin would run in a loop. */
        int64_t seconds_left = MAX(credential->expires_at - clock_wall_seconds(), 1);
        credentials->plugin_stale_at_ms =
            credential->expires_at ? clock_monotonic_ms() + seconds_left * SECOND_MS : INT64_MAX;
        replace(&credentials->secrets[TOKEN], credential->token);
        replace(&credentials->secrets[CERTIFICATE], credential->certificate);
        replace(&credentials->secrets[KEY], credential->key);
    }
    credentials->settled(failure, credentials->userdata);
}

static void start_plugin(void *userdata)
{
    struct kube_credentials *credentials = userdata;
    struct error err;

    if (exec_plugin_start(credentials->loop, credentials->config, credentials->secrets[CA].text,
                          on_plugin_done, credentials, &credentials->plugin, &err) < 0)
        credentials->settled(error_text(&err), credentials->userdata);
}

int kube_credentials_new(uv_loop_t *loop, const struct kube_config *config,
                         kube_credentials_cb settled, void *userdata, struct kube_credentials **ret,
                         struct error *err)
{
    const struct kube_secret sources[] = {config->ca, config->certificate, config->key,
                                          config->token};
    struct kube_credentials *credentials = NEW(struct kube_credentials);

    credentials->loop = loop;
    credentials->config = config;
    credentials->settled = settled;
    credentials->userdata = userdata;
    credentials->plugin_starter = timer_new(loop, start_plugin, credentials);

    for (int which = 0; which < SECRET_COUNT; which++) {
        credentials->secrets[which].path = sources[which].path;
        replace(&credentials->secrets[which], sources[which].data);
        if (reread(credentials, which, clock_monotonic_ms(), err) < 0) {
            kube_credentials_free(credentials);
            return error_code(err);
        }
    }
    *ret = credentials;
    return 0;
}

void kube_credentials_free(struct kube_credentials *credentials)
{
    if (!credentials)
        return;
    exec_plugin_cancel(credentials->plugin);
    timer_free(credentials->plugin_starter);
    for (int which = 0; which < SECRET_COUNT; which++)
        free(credentials->secrets[which].text);
    free(credentials);
}

bool kube_credentials_refresh(struct kube_credentials *credentials, int64_t now_ms)
{
    for (int which = 0; which < SECRET_COUNT; which++) {
        struct error err;
        if (reread(credentials, which, now_ms, &err) < 0)
            LOG(WARN, "keeping the previous credential", {"error", error_text(&err)});
    }

    if (!credentials->config->exec || now_ms < credentials->plugin_stale_at_ms)
        return true;
    if (!credentials->plugin)
        timer_start(credentials->plugin_starter, 0);
    return false;
}

void kube_credentials_expire(struct kube_credentials *credentials)
{
    credentials->plugin_stale_at_ms = 0;
    for (int which = 0; which < SECRET_COUNT; which++)
        credentials->secrets[which].stale_at_ms = 0;
}

const char *kube_credentials_token(const struct kube_credentials *credentials)
{
    return credentials->secrets[TOKEN].text;
}

struct http_tls kube_credentials_tls(const struct kube_credentials *credentials)
{
    return (struct http_tls){
        .ca = credentials->secrets[CA].text,
        .certificate = credentials->secrets[CERTIFICATE].text,
        .key = credentials->secrets[KEY].text,
        .insecure = credentials->config->insecure,
    };
}
