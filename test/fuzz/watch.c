/* A watch stream of any kinds, through the caches and into the reconcilers. */
#include "fuzz.h"
#include "offline.h"

void fuzz_one(const char *text, size_t len)
{
    struct slice line = {0};

    offline_start();
    while (next_line((struct slice){text, len}, &line)) {
        if (line.len == 0)
            offline_reconcile();
        else
            offline_feed(line);
    }
    offline_reconcile();
    offline_stop();
}
