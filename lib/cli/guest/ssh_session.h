/* Runs the user's ssh or scp against a guest, with the plugin as its proxy command. Blocks. */
#pragma once

#include "cli/common/command.h"
#include "cli/common/kubectl.h"

/* The flags that `ssh` and `cp` have in common. Each starts its own struct with this one, and its
 * own table with SSH_SESSION_OPTIONS. */
struct ssh_session_flags {
    const char *config_file;
    int64_t timeout_ms;
};

#define SSH_TIMEOUT "5m"
#define SSH_SESSION_SHARED "identity-file username port ssh-option wait"
#define SSH_SESSION_OPTIONS                                                             \
    {{"ssh-config", FLAG_STRING, offsetof(struct ssh_session_flags, config_file), NULL, \
      "ssh's configuration file."},                                                     \
     'F',                                                                               \
     false},                                                                            \
    {                                                                                   \
        .flag = {                                                                       \
            "timeout",                                                                  \
            FLAG_DURATION,                                                              \
            offsetof(struct ssh_session_flags, timeout_ms),                             \
            SSH_TIMEOUT,                                                                \
            "How long to wait for the guest's SSH server; 0s for ever."                 \
        }                                                                               \
    }

/* Starts zeroed, but for `is_bulk`. */
struct ssh_session {
    struct vm_handle vm;
    struct string_list command; /* The program and the flags that reach the guest. */
    char *destination;          /* [USER@]HOST, as the program must be given it. */
    char *typed;                /* What `vm` borrows its name from. */
    bool may_be_booting;
    bool is_bulk; /* Set by the caller beforehand, if much data may pass. */
};

/* Waits until the VM of `destination`, which is [USER@]VM, runs. The caller then adds its own flags
 * and operands to `session->command`. */
int ssh_session_prepare(struct ssh_session *session, const struct arguments *arguments,
                        const char *program, const char *destination, struct error *err);

/* Runs the command, and returns its exit status or a negative errno. It may not return at all. */
int ssh_session_run(struct ssh_session *session, struct error *err);

void ssh_session_cleanup(struct ssh_session *session);

/* Whether the messages of a failed ssh say that the guest turned the login away because it is still
 * booting. No command has run then. Pure. */
bool ssh_was_too_early(const char *messages);
