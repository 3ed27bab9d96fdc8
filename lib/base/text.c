#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool text_empty(const char *text)
{
    return !text || text[0] == '\0';
}

const char *text_or(const char *text, const char *fallback)
{
    return text_empty(text) ? fallback : text;
}

bool text_equal(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") == 0;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text ? text : "", prefix, strlen(prefix)) == 0;
}

/* The length of the character at `bytes`, or 0 if it is malformed. */
static size_t utf8_char_len(const unsigned char *bytes)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};

    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;

    size_t len = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t point = bytes[0] & (0x7fU >> len);
    for (size_t i = 1; i < len; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3f);
    }

    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point < smallest[len] || point > 0x10ffff || surrogate ? 0 : len;
}

void text_mend_utf8(char *text)
{
    while (*text) {
        size_t len = utf8_char_len((const unsigned char *)text);
        if (len == 0)
            *text = '?';
        else
            text += len;
    }
}

bool text_has_word(const char *words, const char *word)
{
    while (word && *words) {
        size_t len = strcspn(words, " ");

        if (strncmp(words, word, len) == 0 && word[len] == '\0')
            return true;
        words += len + (words[len] == ' ');
    }
    return false;
}

void text_make_printable(char *text)
{
    text_mend_utf8(text);
    for (unsigned char *at = (unsigned char *)text; *at; at++) {
        if (at[0] == 0xc2 && at[1] < 0xa0)
            at[0] = at[1] = ' ';
        else if (*at < ' ' || *at == 0x7f)
            *at = ' ';
    }
}

void text_format(char *buffer, size_t size, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vsnprintf(buffer, size, format, args);
    va_end(args);
    text_mend_utf8(buffer);
}

char *text_trim(char *text)
{
    const char *start = text;

    while (isspace((unsigned char)*start))
        start++;

    size_t len = strlen(start);
    while (len > 0 && isspace((unsigned char)start[len - 1]))
        len--;

    memmove(text, start, len);
    text[len] = '\0';
    return text;
}

bool text_to_int(const char *text, int64_t min, int64_t max, int64_t *ret)
{
    char *end = NULL;

    if (text_empty(text) || isspace((unsigned char)text[0]))
        return false;

    errno = 0;
    long long value = strtoll(text, &end, 10);
    if (errno != 0 || *end != '\0' || value < min || value > max)
        return false;

    *ret = value;
    return true;
}

uint64_t text_hash(const char *text)
{
    uint64_t hash = 0xcbf29ce484222325;

    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    return hash;
}
