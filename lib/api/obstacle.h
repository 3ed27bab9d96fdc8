/* An obstacle says why a VM cannot start or a claim cannot get its GPUs. Users see its reason and
 * message in the object's condition. */
#pragma once

#include "api/reason.h"
#include "base/arena.h"

/* A zeroed obstacle, whose reason is REASON_NONE, means that nothing stands in the way. */
struct obstacle {
    enum reason reason;
    const char *message;
};

/* An obstacle whose message is formatted into the `arena` that is in scope. */
#define OBSTACLE(reason, ...) ((struct obstacle){reason, arena_printf(arena, __VA_ARGS__)})

#define GPUS_DISABLED         \
    ((struct obstacle){       \
        REASON_GPUS_DISABLED, \
        "Classes and claims are off: the controller runs with --enable-gpu=false."})
