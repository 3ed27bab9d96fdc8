#include "cli/guest/ssh_proxy.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/names.h"
#include "base/text.h"
#include "cli/common/terminal.h"
#include "cli/guest/readiness.h"
#include "cli/guest/ssh_names.h"
#include "cli/guest/ssh_session.h"
#include "cli/guest/ssh_settings.h"

#define WEBSOCKETS_VARIABLE "KUBECTL_REMOTE_COMMAND_WEBSOCKETS"
#define SPDY_TIMEOUT_MS (5 * SECOND_MS)

struct proxy_flags {
    bool bulk;
    const char *path;
    const char *prepare;
    int64_t timeout_ms;
};

#define AT(member) offsetof(struct proxy_flags, member)

static const struct option proxy_options[] = {
    {.flag = {"bulk", FLAG_BOOL, AT(bulk), NULL,
              "Try SPDY before WebSockets, since it carries much data faster."}},
    {.flag = {"path", FLAG_STRING, AT(path), NULL, "A folder to search for kubectl before PATH."}},
    {.flag = {"prepare", FLAG_STRING, AT(prepare), NULL,
              "Only write the host's settings to this folder of ~/" SSH_SETTINGS_FOLDER "."}},
    {.flag = {"timeout", FLAG_DURATION, AT(timeout_ms), SSH_TIMEOUT,
              "How long to wait for the guest's SSH server; 0s for ever."}},
    {.flag = {0}},
};

static int make_folders(char *path, struct error *err)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        bool exists = mkdir(path, 0700) == 0 || errno == EEXIST;
        *slash = '/';
        if (!exists)
            return error_from_errno(err, "cannot create the folder of %s", path);
    }
    return 0;
}

/* Several ssh may run at once, so each writes a draft of its own, which the pattern *.conf does not
 * match. ssh refuses a file that others may write. */
static int store_settings(const char *folder, const char *host, const char *text, struct error *err)
{
    CLEANUP(heap)
    char *path = xasprintf("%s/" SSH_SETTINGS_FOLDER "/%s/%016" PRIx64 ".conf",
                           text_or(getenv("HOME"), ""), folder, text_hash(host));
    CLEANUP(heap) char *draft = xasprintf("%s.%d", path, getpid());

    umask(0077);
    if (make_folders(path, err) < 0 || file_write(draft, text, err) < 0)
        return error_code(err);
    return rename(draft, path) < 0 ? error_from_errno(err, "cannot replace %s", path) : 0;
}

/* ssh's configuration cannot take a value from a command. But it can run a command, and then
 * include the file that the command has written. */
static int prepare(const struct vm_handle *vm, const char *folder, const char *host, int port,
                   struct error *err)
{
    CLEANUP(string_list) struct string_list settings = {0};
    CLEANUP(buffer) struct buffer text = {0};
    const char *user = ssh_recorded_user(vm->json);

    ssh_add_host_key_settings(vm->json, host, port, &(struct string_list){0}, &settings);
    if (user)
        string_list_adopt(&settings, xasprintf("User=%s", user));

    buffer_printf(&text, "Match host %s\n", host);
    for (size_t i = 0; i < settings.len; i++)
        buffer_printf(&text, "    %s\n", settings.items[i]);
    return store_settings(folder, host, text.data, err);
}

/* The API server passes SPDY through as it is, but translates each message of a WebSocket, which
 * makes a large copy much slower. Some gateways take only WebSockets, so this may fail. */
static bool open_by_spdy(struct tunnel *tunnel, const struct vm_handle *vm, int port)
{
    struct error ignored;

    if (getenv(WEBSOCKETS_VARIABLE) || guest_readiness(vm->json) != WAIT_SUCCEEDED)
        return false;

    setenv(WEBSOCKETS_VARIABLE, "false", 1);
    int r = tunnel_open_greeted(tunnel, vm, port, SPDY_TIMEOUT_MS, &ignored);
    unsetenv(WEBSOCKETS_VARIABLE);
    return r == 0;
}

static int connect_streams(struct vm_handle *vm, int port, struct error *err)
{
    const struct proxy_flags *flags = vm->arguments->own;
    CLEANUP(waiter) struct waiter waiter = waiter_start(vm->name, flags->timeout_ms);
    CLEANUP(tunnel) struct tunnel tunnel = TUNNEL_CLOSED;

    bool is_open = flags->bulk && open_by_spdy(&tunnel, vm, port);
    if (!is_open &&
        guest_await_ssh(vm, port, vm->arguments->wait ? &waiter : NULL, &tunnel, err) < 0)
        return error_code(err);
    return tunnel_relay(&tunnel, STDIN_FILENO, STDOUT_FILENO, err);
}

static int serve(const struct arguments *arguments, const char *name, int port, struct error *err)
{
    const struct proxy_flags *flags = arguments->own;
    CLEANUP(vm_handle) struct vm_handle vm = {0};

    /* If the VM cannot be read, ssh goes on with the last settings, and the proxy says why. */
    if (vm_handle_open(&vm, arguments, name, err) < 0)
        return flags->prepare ? 0 : error_code(err);
    if (flags->prepare)
        return prepare(&vm, flags->prepare, arguments->words.items[1], port, err);
    return connect_streams(&vm, port, err);
}

static int command_ssh_proxy(const struct arguments *arguments, struct error *err)
{
    const struct proxy_flags *flags = arguments->own;
    const char *port_text = arguments->words.items[2];
    CLEANUP(heap) char *name = NULL;
    CLEANUP(heap) char *namespace = NULL;
    int64_t port = SSH_PORT;

    if (flags->prepare && getenv(SSH_PREPARED_VARIABLE))
        return 1;
    if (flags->prepare && !kube_is_dns_label(flags->prepare))
        return error_set(err, -EINVAL, "--prepare takes only letters, digits and hyphens");
    if (port_text && !text_to_int(port_text, 1, UINT16_MAX, &port))
        return error_set(err, -EINVAL, "\"%s\" is not a port from 1 to 65535", port_text);
    if (ssh_host_parse(arguments->words.items[1], &name, &namespace, err) < 0)
        return error_code(err);

    if (flags->path) {
        CLEANUP(heap) char *path = xasprintf("%s:%s", flags->path, text_or(getenv("PATH"), "/bin"));

        setenv("PATH", path, 1);
    }

    /* Of two namespaces, kubectl takes the last. */
    CLEANUP(string_list) struct string_list for_kubectl = {0};
    struct arguments in_namespace = *arguments;
    for (size_t i = 0; i < arguments->for_kubectl.len; i++)
        string_list_add(&for_kubectl, arguments->for_kubectl.items[i]);
    string_list_adopt(&for_kubectl, xasprintf("--namespace=%s", namespace));
    in_namespace.for_kubectl = for_kubectl;
    return serve(&in_namespace, name, (int)port, err);
}

int ssh_become_proxy(char *const *command, struct error *err)
{
    int errors = terminal_filtered_errors(err);

    if (errors < 0)
        return errors;
    dup2(errors, STDERR_FILENO);
    execvp(command[0], command);
    return error_from_errno(err, "cannot run %s", command[0]);
}

const struct command ssh_proxy_command = {
    .name = "ssh-proxy",
    .run = command_ssh_proxy,
    .operands = "VM.NAMESPACE.davit [PORT]",
    .min_operands = 1,
    .max_operands = 2,
    .flags = {"wait", proxy_options, sizeof(struct proxy_flags)},
    .summary = "Connect standard input and output to a guest's SSH server",
    .examples = "  # Use it as ssh's proxy command\n"
                "  ssh -o 'ProxyCommand=kubectl davit ssh-proxy %h %p' davit@dev.team.davit\n",
};
