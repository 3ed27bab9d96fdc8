#include "kube/faults.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/text.h"

/* This many faults are enough to act on, and still fit into a condition's message. */
enum {
    MAX_FAULTS_SHOWN = 20
};

struct fault fault_from_error(const struct error *err, struct arena *arena)
{
    return (struct fault){arena_strdup(arena, err->path), arena_strdup(arena, err->message)};
}

void faults_add(struct faults *faults, const char *path, const char *format, ...)
{
    char message[512];
    va_list args;

    va_start(args, format);
    vsnprintf(message, sizeof(message), format, args);
    va_end(args);

    text_mend_utf8(message);
    string_list_add(&faults->paths, path);
    string_list_add(&faults->messages, message);
}

char *faults_text(const struct faults *faults)
{
    struct buffer text = {0};

    for (size_t i = 0; i < MIN(faults->paths.len, MAX_FAULTS_SHOWN); i++) {
        buffer_separate(&text, "; ");
        buffer_printf(&text, "%s: %s", faults->paths.items[i], faults->messages.items[i]);
    }
    if (faults->paths.len > MAX_FAULTS_SHOWN)
        buffer_printf(&text, "; and %zu more", faults->paths.len - MAX_FAULTS_SHOWN);
    return text.data;
}

void faults_cleanup(struct faults *faults)
{
    string_list_cleanup(&faults->paths);
    string_list_cleanup(&faults->messages);
}
