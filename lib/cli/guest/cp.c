#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/guest/ssh.h"
#include "cli/guest/ssh_session.h"

#define OPERANDS "SOURCE... TARGET"

struct cp_flags {
    struct ssh_session_flags session;
    bool preserve;
    bool recursive;
};

#define AT(member) offsetof(struct cp_flags, member)

static const struct option cp_options[] = {
    {.flag = {"preserve", FLAG_BOOL, AT(preserve), NULL, "Keep the files' times and modes."}},
    {{"recursive", FLAG_BOOL, AT(recursive), "true", "Copy folders with their contents."},
     'r',
     false},
    SSH_SESSION_OPTIONS,
    {.flag = {0}},
};

/* The length of [USER@]VM in an operand, or 0 for a local path. As for scp, a slash before the
 * first colon makes a path local. */
static size_t guest_len(const char *operand)
{
    size_t len = strcspn(operand, ":/");

    return operand[len] == ':' ? len : 0;
}

/* The caller owns `*ret`, the [USER@]VM that all of the guest's operands must share. */
static int find_guest(const struct string_list *operands, char **ret, struct error *err)
{
    const char *target = operands->items[operands->len - 1];
    bool is_upload = guest_len(target) > 0;
    const char *remote = is_upload ? target : operands->items[0];
    size_t len = guest_len(remote);

    for (size_t i = 0; i + 1 < operands->len; i++) {
        const char *source = operands->items[i];
        bool fits =
            is_upload ? guest_len(source) == 0 : len > 0 && strncmp(source, remote, len + 1) == 0;

        if (!fits)
            return error_set(err, -EINVAL,
                             "either the target or all the sources must be in one guest, as "
                             "VM:PATH. Write ./a:b for a local name with a colon");
        if (is_upload && access(source, F_OK) < 0)
            return error_from_errno(err, "cannot copy %s", source);
    }
    *ret = xstrndup(remote, len);
    return 0;
}

/* scp takes a source in the guest for a pattern, so its special characters are escaped. */
static char *scp_operand(const char *operand, const char *destination, bool is_source)
{
    struct buffer result = {0};
    size_t len = guest_len(operand);

    if (len == 0)
        return xasprintf("%s%s", operand[0] == '-' ? "./" : "", operand);

    const char *path = operand + len + 1;
    bool only_starts_like_home = path[0] == '~' && path[1] && path[1] != '/';
    buffer_printf(&result, "%s:%s", destination, only_starts_like_home ? "./" : "");
    for (const char *at = path; *at; at++)
        buffer_printf(&result, "%s%c", is_source && strchr("*?[]\\", *at) ? "\\" : "", *at);
    return buffer_take(&result);
}

static int command_cp(const struct arguments *arguments, struct error *err)
{
    const struct cp_flags *flags = arguments->own;
    CLEANUP(string_list) struct string_list operands = {0};
    CLEANUP(ssh_session) struct ssh_session session = {.is_bulk = true};
    CLEANUP(heap) char *guest = NULL;

    for (size_t i = 1; i < arguments->words.len; i++)
        string_list_add(&operands, arguments->words.items[i]);
    for (size_t i = 0; i < arguments->remainder.len; i++)
        string_list_add(&operands, arguments->remainder.items[i]);
    if (operands.len < 2)
        return error_set(err, -EINVAL, "usage: kubectl davit cp [flags] " OPERANDS);
    if (find_guest(&operands, &guest, err) < 0 ||
        ssh_session_prepare(&session, arguments, "scp", guest, err) < 0)
        return error_code(err);

    /* With -s, scp speaks SFTP, so no shell in the guest reads the names. */
    string_list_adopt(&session.command,
                      xasprintf("-s%s%s", flags->recursive ? "r" : "", flags->preserve ? "p" : ""));
    string_list_add(&session.command, "--");
    for (size_t i = 0; i < operands.len; i++)
        string_list_adopt(&session.command, scp_operand(operands.items[i], session.destination,
                                                        i + 1 < operands.len));
    return ssh_session_run(&session, err);
}

const struct command cp_command = {
    .name = "cp",
    .run = command_cp,
    .operands = OPERANDS,
    .max_operands = ANY_NUMBER,
    .takes_remainder = true,
    .completes_files = true,
    .flags = {SSH_SESSION_SHARED, cp_options, sizeof(struct cp_flags)},
    .summary = "Copy files and folders to or from a guest",
    .examples = EXAMPLE("Copy a folder to the home in the guest", "cp project dev:")
        EXAMPLE("Fetch a file as another user", "cp debian@dev:/var/log/cloud-init.log ."),
};
