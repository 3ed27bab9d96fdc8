#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 120
};

static void reserve(struct buffer *buffer, size_t extra)
{
    size_t needed = buffer->len + extra + 1;

    if (buffer->data && needed <= buffer->capacity)
        return;
    buffer->capacity = MAX(MAX(needed, FIRST_CAPACITY), buffer->capacity * 2);
    buffer->data = xrealloc(buffer->data, buffer->capacity);
}

void buffer_append(struct buffer *buffer, const void *data, size_t len)
{
    reserve(buffer, len);
    if (len > 0)
        memcpy(buffer->data + buffer->len, data, len);
    buffer->len += len;
    buffer->data[buffer->len] = '\0';
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    size_t len = (size_t)vsnprintf(NULL, 0, format, args);
    va_end(args);

    reserve(buffer, len);
    va_start(args, format);
    vsnprintf(buffer->data + buffer->len, len + 1, format, args);
    va_end(args);
    buffer->len += len;
}

void buffer_separate(struct buffer *buffer, const char *separator)
{
    if (buffer->len > 0)
        buffer_append(buffer, separator, strlen(separator));
}

void buffer_consume(struct buffer *buffer, size_t len)
{
    if (len == 0)
        return;
    buffer->len -= len;
    memmove(buffer->data, buffer->data + len, buffer->len + 1);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

char *buffer_take(struct buffer *buffer)
{
    char *text = buffer->data ? buffer->data : xstrdup("");

    *buffer = (struct buffer){0};
    return text;
}

void buffer_cleanup(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
