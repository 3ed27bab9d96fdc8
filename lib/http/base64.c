#include "http/base64.h"

#include <openssl/evp.h>
#include <string.h>

#include "base/buffer.h"

const char *base64_encode(const char *text, struct arena *arena)
{
    if (!text)
        return NULL;

    unsigned char *encoded = arena_alloc(arena, strlen(text) / 3 + 2, 4);
    EVP_EncodeBlock(encoded, (const unsigned char *)text, (int)strlen(text));
    return (const char *)encoded;
}

const char *base64_decode(const char *encoded, struct arena *arena)
{
    CLEANUP(buffer) struct buffer packed = {0};

    if (!encoded)
        return NULL;
    for (; *encoded; encoded++) {
        if (!strchr(" \t\r\n", *encoded))
            buffer_append(&packed, encoded, 1);
    }

    unsigned char *plain = arena_alloc(arena, packed.len + 1, 1);
    if (EVP_DecodeBlock(plain, (const unsigned char *)buffer_text(&packed), (int)packed.len) < 0)
        return NULL;
    return (const char *)plain;
}
