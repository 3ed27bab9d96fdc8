/* The device plugin's answers to the kubelet. Pure; the arena owns each, and it borrows the rest.
 */
#pragma once

#include "base/buffer.h"
#include "node/device_plugin.pb-c.h"
#include "node/inventory.h"

Wire__DeviceList *answer_list(const struct inventory *inventory, struct arena *arena);

Wire__IdsByContainer *answer_preference(const struct inventory *inventory,
                                        const Wire__ChoicesByContainer *request,
                                        struct arena *arena);

/* Each grant has plain device nodes and, with a `kind`, CDI names too: a runtime without CDI
 * ignores the names, and in one with it they stand for the same nodes. If anything is added to
 * `faults`, the result must not be used. */
Wire__GrantsByContainer *answer_allocation(const struct inventory *inventory, const char *kind,
                                           const Wire__IdsByContainer *request,
                                           struct buffer *faults, struct arena *arena);
