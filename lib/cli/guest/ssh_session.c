#include "cli/guest/ssh_session.h"

#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/common/programs.h"
#include "cli/guest/child.h"
#include "cli/guest/readiness.h"
#include "cli/guest/ssh_names.h"
#include "cli/guest/ssh_settings.h"

enum {
    BOOT_SECONDS = 15 * 60, /* After this long, a guest is taken to have finished booting. */
    MAX_REFUSAL_BYTES = 4096,
    EXIT_CHECK_INTERVAL_MS = 500,
    RETRY_SECONDS = 2,
};

void ssh_session_cleanup(struct ssh_session *session)
{
    vm_handle_cleanup(&session->vm);
    string_list_cleanup(&session->command);
    free(session->destination);
    free(session->typed);
}

static void add_flag(struct string_list *command, const char *flag, const char *value)
{
    if (value) {
        string_list_add(command, flag);
        string_list_add(command, value);
    }
}

/* The proxy waits for the SSH server, for as long as the waiter has left. */
static char *proxy_setting(const char *plugin, const struct ssh_session *session, const char *host,
                           int port, const struct waiter *waiter)
{
    const struct arguments *arguments = session->vm.arguments;
    CLEANUP(string_list) struct string_list words = {0};
    int64_t left_ms = waiter->deadline_ms ? MAX(waiter->deadline_ms - clock_monotonic_ms(), 1) : 0;

    string_list_add(&words, plugin);
    string_list_add(&words, "ssh-proxy");
    for (size_t i = 0; i < arguments->for_kubectl.len; i++)
        string_list_add(&words, arguments->for_kubectl.items[i]);
    string_list_adopt(&words, arguments->wait ? xasprintf("--timeout=%" PRId64 "ms", left_ms)
                                              : xstrdup("--wait=false"));
    if (session->is_bulk)
        string_list_add(&words, "--bulk");
    string_list_add(&words, host);
    string_list_adopt(&words, xasprintf("%d", port));

    CLEANUP(heap) char *line = ssh_quote_command(&words);
    return xasprintf("ProxyCommand=%s", line);
}

static int add_flags(struct ssh_session *session, const char *host, const struct waiter *waiter,
                     struct error *err)
{
    const struct arguments *arguments = session->vm.arguments;
    const struct ssh_session_flags *flags = arguments->own;
    int port = arguments->port ? (int)arguments->port : SSH_PORT;
    CLEANUP(string_list) struct string_list users_flags = {0};
    CLEANUP(string_list) struct string_list settings = {0};
    CLEANUP(heap) char *plugin = plugin_path(err);

    if (!plugin)
        return error_code(err);

    add_flag(&users_flags, "-F", flags->config_file);
    for (size_t i = 0; i < arguments->ssh_options.len; i++)
        add_flag(&users_flags, "-o", arguments->ssh_options.items[i]);

    /* Of two values for one setting, ssh takes the first. */
    CLEANUP(heap) char *proxy = proxy_setting(plugin, session, host, port, waiter);
    add_flag(&session->command, "-o", proxy);
    add_flag(&session->command, "-i", arguments->identity_file);
    for (size_t i = 0; i < users_flags.len; i++)
        string_list_add(&session->command, users_flags.items[i]);

    ssh_add_host_key_settings(session->vm.json, host, port, &users_flags, &settings);
    for (size_t i = 0; i < settings.len; i++)
        add_flag(&session->command, "-o", settings.items[i]);
    return 0;
}

int ssh_session_prepare(struct ssh_session *session, const struct arguments *arguments,
                        const char *program, const char *destination, struct error *err)
{
    const struct ssh_session_flags *flags = arguments->own;
    struct vm_handle *vm = &session->vm;

    session->typed = xstrdup(destination);
    char *at = strrchr(session->typed, '@');
    if (at)
        *at = '\0';
    if (vm_handle_open(vm, arguments, at ? at + 1 : session->typed, err) < 0)
        return error_code(err);

    CLEANUP(waiter) struct waiter waiter = waiter_start(vm->name, flags->timeout_ms);
    if (guest_await_running(vm, arguments->wait ? &waiter : NULL, err) < 0)
        return error_code(err);

    CLEANUP(heap) char *host = ssh_host_name(vm->json);
    const char *user = text_or(at ? session->typed : NULL,
                               text_or(arguments->username, ssh_recorded_user(vm->json)));
    session->destination = user ? xasprintf("%s@%s", user, host) : xstrdup(host);

    int64_t started_at = 0;
    timestamp_parse(text_or(jget_str(vm->json, "status.startedAt"), ""), &started_at);
    session->may_be_booting = arguments->wait && clock_wall_seconds() - started_at < BOOT_SECONDS;

    string_list_add(&session->command, program);
    return add_flags(session, host, &waiter, err);
}

/* The first phrase is systemd's, which PAM passes on. In the second, "UNKNOWN" stands for a proxy
 * command, so it is not about some other ssh that ran in the guest. */
bool ssh_was_too_early(const char *messages)
{
    return strlen(messages) < MAX_REFUSAL_BYTES && strstr(messages, "System is booting up") &&
           strstr(messages, "Connection closed by UNKNOWN");
}

/* Passes on what has come by the timeout, and keeps its start. Returns false at the end. */
static bool pass_messages(int source, int timeout_ms, struct buffer *start)
{
    char chunk[BUFSIZ];

    while (poll(&(struct pollfd){source, POLLIN, 0}, 1, timeout_ms) > 0) {
        ssize_t len = read(source, chunk, sizeof(chunk));

        if (len <= 0)
            return false;
        fd_write_all(STDERR_FILENO, chunk, (size_t)len);
        if (start->len < MAX_REFUSAL_BYTES)
            buffer_append(start, chunk, (size_t)len);
    }
    return true;
}

static bool has_exited(pid_t child)
{
    siginfo_t info = {0};

    return waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid != 0;
}

/* An ssh that stays in the background keeps the stream of messages open, so the exit counts too. */
static int run_watched(char *const *command, struct buffer *messages, struct error *err)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_from_errno(err, "cannot create a socket pair");

    CLEANUP(fd) int source = ends[0];
    pid_t child = child_start(command, STDIN_FILENO, STDOUT_FILENO, ends[1], err);
    close(ends[1]);
    if (child < 0)
        return child;

    while (pass_messages(source, EXIT_CHECK_INTERVAL_MS, messages) && !has_exited(child))
        continue;
    pass_messages(source, 0, messages);
    return program_wait(child);
}

/* A guest's sshd listens a little before the system lets users in. */
static int run_until_let_in(struct ssh_session *session, struct error *err)
{
    const struct ssh_session_flags *flags = session->vm.arguments->own;
    CLEANUP(waiter) struct waiter waiter = waiter_start(session->vm.name, flags->timeout_ms);

    do {
        CLEANUP(buffer) struct buffer messages = {0};
        int status = run_watched(session->command.items, &messages, err);

        if (status <= 0 || !ssh_was_too_early(buffer_text(&messages)))
            return status;
        waiter_report(&waiter, xstrdup("The guest lets no user in yet. Trying again."));
        sleep(RETRY_SECONDS);
    } while (waiter_sleep(&waiter, "finish booting", err) == 0);
    return error_code(err);
}

int ssh_session_run(struct ssh_session *session, struct error *err)
{
    if (session->may_be_booting)
        return run_until_let_in(session, err);
    execvp(session->command.items[0], session->command.items);
    return error_from_errno(err, "cannot run %s", session->command.items[0]);
}
