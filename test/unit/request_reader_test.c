#include "http/request_reader.h"
#include "support.h"

static const struct http_limits limits = {.header_bytes = 100, .body_bytes = 10};

/* Feeds `text` a byte at a time, until the reader has an outcome. */
static int feed(struct request_reader *reader, const char *text)
{
    CLEANUP(buffer) struct buffer input = {0};
    int result = REQUEST_INCOMPLETE;

    for (; *text && result == REQUEST_INCOMPLETE; text++) {
        buffer_append(&input, text, 1);
        result = request_reader_feed(reader, &input);
    }
    return result;
}

#define CHUNKED "POST /a?timeout=10s HTTP/1.1\r\nTransfer-Encoding: chunked\r\n"

TEST(a_request_may_be_split_anywhere)
{
    CLEANUP(request_reader) struct request_reader reader = {0};

    request_reader_init(&reader, &limits);
    for (int round = 0; round < 2; round++) {
        const char *text =
            CHUNKED "Empty:\r\nauthorization: Bearer x\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n";
        ck_assert_int_eq(feed(&reader, text), REQUEST_COMPLETE);
        ck_assert(reader.keep_alive);

        struct http_exchange *exchange = request_reader_take(&reader);
        ck_assert_str_eq(exchange->path, "/a");
        ck_assert_str_eq(exchange->authorization, "Bearer x");
        ck_assert_str_eq(exchange->body.data, "abc");
        http_exchange_free(exchange);
    }
}

#define FIFTY "01234567890123456789012345678901234567890123456789"

static const struct {
    const char *text;
    int status;
} refusals[] = {
    {"nonsense\r\n", 400},
    {CHUNKED "Content-Length: 1\r\n\r\n", 400},
    {"GET /" FIFTY FIFTY, 431},
    {"GET / HTTP/1.1\r\nA: " FIFTY FIFTY, 431},
    {"POST / HTTP/1.1\r\nContent-Length: 11\r\n\r\n", 413},
    {CHUNKED "\r\n6\r\n123456\r\n6\r\n123456", 413},
    {CHUNKED "\r\n1;" FIFTY FIFTY FIFTY FIFTY FIFTY, 413},
};

TABLE_TEST(a_request_past_a_limit_is_refused_before_it_ends, refusals)
{
    CLEANUP(request_reader) struct request_reader reader = {0};

    request_reader_init(&reader, &limits);
    ck_assert_int_eq(feed(&reader, refusals[_i].text), refusals[_i].status);
}
