/* What the kernel says about an assigned device. It only reads. */
#pragma once

#include "device/assign.h"

/* Fails, naming the cause, if the device cannot be passed through. `root` is usually "/sys". */
int sysfs_check_device(const char *root, const struct assigned_device *device, struct error *err);
