/* What is checked of the node before QEMU starts, since QEMU's own complaints name no cause. */
#pragma once

#include "launcher/common/machine.h"

int preflight_kvm(const struct machine *machine, struct error *err);

/* It also raises the limit as far as it may. */
int preflight_memory_lock(const struct machine *machine, struct error *err);

int preflight_address_bits(const struct machine *machine, struct error *err);

/* Waits for whoever had the devices before. Fails with -EBUSY if they do not let go. */
int preflight_groups_free(const struct machine *machine, int64_t timeout_ms, struct error *err);
