#include "base/base64.h"

#include "support.h"

#define BYTES(text) text, sizeof(text) - 1

static const struct {
    const char *name;
    const char *encoded;
    const char *bytes; /* NULL if the input is refused. */
    size_t len;
} decodings[] = {
    {"nothing", "", BYTES("")},
    {"no padding needed", "YWJj", BYTES("abc")},
    {"one padding character", "YWI=", BYTES("ab")},
    {"two padding characters", "YQ==", BYTES("a")},
    {"a gzip header, with its NULs", "H4sIAAAAAAAAAw==", BYTES("\x1f\x8b\x08\0\0\0\0\0\0\x03")},
    {"the last two characters of the alphabet", "+/+/", BYTES("\xfb\xff\xbf")},
    {"lines from Windows, indented", " YW\r\n\tJjZA=\r\n=\r\n", BYTES("abcd")},
    {"two pieces in a row", "YQ==\nYmM=\n", BYTES("abc")},
    {"stray bits before the padding", "YR==", BYTES("a")},
    {"dashes at the end", "YQ==\n-----\n", BYTES("a")},
    {"missing padding", "YQ", NULL},
    {"the URL alphabet", "-_-_", NULL},
    {"padding inside a group", "YQ=A", NULL},
    {"too much padding", "Y===", NULL},
    {"other white space", "YW\fJ", NULL},
    {"a byte order mark", "\xef\xbb\xbfY", NULL},
};

TABLE_TEST(base64_is_decoded_or_refused, decodings)
{
    const char *name = decodings[_i].name;
    size_t len = 0;
    const char *bytes = base64_decode_bytes(decodings[_i].encoded, &len, &test_arena);

    if (!decodings[_i].bytes) {
        ck_assert_msg(!bytes, "%s: accepted", name);
        return;
    }
    ck_assert_msg(bytes, "%s: refused", name);
    ck_assert_uint_eq(len, decodings[_i].len);
    ck_assert_mem_eq(bytes, decodings[_i].bytes, len + 1);
}

/* From RFC 4648. */
static const char *const encodings[][2] = {
    {"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foo", "Zm9v"}, {"fooba", "Zm9vYmE="},
};

TABLE_TEST(text_is_encoded_as_base64_and_back, encodings)
{
    ck_assert_str_eq(base64_encode(encodings[_i][0], &test_arena), encodings[_i][1]);
    ck_assert_str_eq(base64_decode(encodings[_i][1], &test_arena), encodings[_i][0]);
}
