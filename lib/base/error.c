#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

void error_fill(struct error *err, int code, const char *format, ...)
{
    int cause = errno;
    char message[sizeof(err->message)]; /* An argument may be err->message itself. */
    va_list args;

    va_start(args, format);
    vsnprintf(message, sizeof(message), format, args);
    va_end(args);

    if (code == 0)
        text_format(err->message, sizeof(err->message), "%s: %s", message, strerror(cause));
    else
        text_format(err->message, sizeof(err->message), "%s", message);
    err->code = code == 0 ? -cause : code;
    err->path[0] = '\0';
}

void error_prepend(struct error *err, const char *format, ...)
{
    char segment[sizeof(err->path)];
    char rest[sizeof(err->path)];
    va_list args;

    va_start(args, format);
    vsnprintf(segment, sizeof(segment), format, args);
    va_end(args);

    memcpy(rest, err->path, sizeof(rest));
    const char *separator = rest[0] == '\0' || rest[0] == '[' ? "" : ".";
    text_format(err->path, sizeof(err->path), "%s%s%s", segment, separator, rest);
}

const char *error_text(struct error *err)
{
    const char *separator = err->path[0] ? ": " : "";

    text_format(err->text, sizeof(err->text), "%s%s%s", err->path, separator, err->message);
    return err->text;
}
