/* A growing array of bytes, kept NUL-terminated. A zeroed buffer is empty and ready. */
#pragma once

#include "base/memory.h"

struct buffer {
    char *data; /* Owned; NULL until the first append. */
    size_t len;
    size_t capacity;
};

void buffer_append(struct buffer *buffer, const void *data, size_t len);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF(2);

/* Appends `separator` unless the buffer is empty. */
void buffer_separate(struct buffer *buffer, const char *separator);

/* Removes the first `len` bytes. */
void buffer_consume(struct buffer *buffer, size_t len);

/* The contents, borrowed until the buffer next changes. Never NULL. */
const char *buffer_text(const struct buffer *buffer);

/* Hands the contents to the caller, who frees them, and empties the buffer. Never NULL. */
char *buffer_take(struct buffer *buffer);

void buffer_cleanup(struct buffer *buffer);
