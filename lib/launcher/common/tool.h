/* Runs a set-up tool and waits for it. A request to stop ends it. */
#pragma once

#include "base/error.h"

/* All borrowed. */
struct tool {
    const char *const *argv;        /* Ends with NULL. */
    const char *output_path;        /* A new file for its standard output; may be NULL. */
    int passed_fd;                  /* It finds this at TOOL_PASSED_PATH; 0 for none. */
    void (*report)(void *userdata); /* Runs every few seconds meanwhile; may be NULL. */
    void *userdata;
};

#define TOOL_PASSED_PATH "/proc/self/fd/3"
#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A failure quotes what the tool printed. */
int tool_run(struct tool tool, struct error *err);
