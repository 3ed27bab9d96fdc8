/* Requests on one connection. The first byte sets how many arrive at a time. */
#include "fuzz.h"
#include "http/request_reader.h"

void fuzz_one(const char *text, size_t len)
{
    static const struct http_limits limits = {.header_bytes = 512, .body_bytes = 256};
    CLEANUP(request_reader) struct request_reader reader = {0};
    CLEANUP(buffer) struct buffer input = {0};
    size_t step = (uint8_t)text[0] + 1U;
    int result = REQUEST_INCOMPLETE;

    request_reader_init(&reader, &limits);
    for (size_t at = 1; at < len && result == REQUEST_INCOMPLETE; at += step) {
        buffer_append(&input, text + at, MIN(step, len - at));
        while ((result = request_reader_feed(&reader, &input)) == REQUEST_COMPLETE) {
            struct http_exchange *exchange = request_reader_take(&reader);

            REQUIRE(exchange->body.len <= limits.body_bytes);
            http_exchange_free(exchange);
        }
    }
}
