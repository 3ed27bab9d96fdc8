#include "launcher/qemu/props.h"

#include <stdarg.h>
#include <stdio.h>

json_object *jprintf(const char *format, ...)
{
    CLEANUP(heap) char *text = NULL;
    va_list arguments;

    va_start(arguments, format);
    int len = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (len < 0)
        abort();
    return jstr(text);
}

json_object *jtrue_if(bool condition)
{
    return condition ? jbool(true) : NULL;
}
