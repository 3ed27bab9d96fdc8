/* QEMU's command line. Pure. */
#pragma once

#include "base/string_list.h"
#include "launcher/common/machine.h"

/* Appends the program's name and its arguments. QEMU will wait for the QMP command `cont` before it
 * runs the guest. */
void qemu_args_build(const struct machine *machine, struct string_list *args);
