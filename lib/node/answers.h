/* Builds the device plugin's answers to the kubelet. Pure. The arena owns each answer, which also
 * borrows from the other arguments. */
#pragma once

#include "base/buffer.h"
#include "node/device_plugin.pb-c.h"
#include "node/inventory.h"

Wire__DeviceList *answer_list(const struct inventory *inventory, struct arena *arena);

Wire__IdsByContainer *answer_preference(const struct inventory *inventory,
                                        const Wire__ChoicesByContainer *request,
                                        struct arena *arena);

/* A grant is what one container receives. Each lists plain device nodes and, if the CDI `kind` is
 * not NULL, CDI names too. A runtime without CDI ignores the names, and in a runtime with CDI they
 * stand for the same nodes. If this adds anything to `faults`, the result must not be used. */
Wire__GrantsByContainer *answer_allocation(const struct inventory *inventory, const char *kind,
                                           const Wire__IdsByContainer *request,
                                           struct buffer *faults, struct arena *arena);
