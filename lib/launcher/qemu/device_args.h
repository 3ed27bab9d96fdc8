/* Puts the guest's devices and their backends on QEMU's command line. Private to args.c. */
#pragma once

#include "launcher/qemu/builder.h"

void device_args_add(struct builder *builder);
