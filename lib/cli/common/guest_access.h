/* The way into a running guest: the launcher's --attach, through `kubectl exec`. */
#pragma once

#include "cli/common/kubectl.h"

/* Fails, with the VM's own reason, unless its guest has started. */
int guest_check_running(const struct vm_handle *vm, struct error *err);

/* Adds the whole command that joins its standard streams to `target`. */
void guest_command(const struct vm_handle *vm, const char *target, struct string_list *command);

/* For a target that only prints. */
int guest_read(const struct vm_handle *vm, const char *target, struct buffer *output,
               struct error *err);

/* The launcher's last line in the pod's log, if `key` is NULL or one of its fields. The caller owns
 * it. */
char *launcher_last_message(const struct vm_handle *vm, const char *key);
