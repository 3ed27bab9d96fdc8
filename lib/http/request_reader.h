/* Reads one request after another from a run of bytes, within limits. It does no I/O. */
#pragma once

#include <llhttp.h>

#include "http/server.h"

/* The owner does not move it. */
struct request_reader {
    llhttp_t parser;
    const struct http_limits *limits;
    size_t fed; /* Bytes of this request, framing included. */
    size_t header_bytes;
    bool wants_continue; /* The client waits for "100 Continue". The owner clears it. */
    bool keep_alive;
    int refusal;
    struct buffer url;
    struct buffer header_name;
    struct buffer authorization;
    struct buffer body;
};

enum {
    REQUEST_INCOMPLETE = 0,
    REQUEST_COMPLETE = 200
};

void request_reader_init(struct request_reader *reader, const struct http_limits *limits);

/* Takes bytes from `input`, up to the end of one request. Returns one of the two values above, or
 * the HTTP status with which to refuse. */
int request_reader_feed(struct request_reader *reader, struct buffer *input);

/* After REQUEST_COMPLETE. The reader is then ready for the next. The caller owns the result. */
struct http_exchange *request_reader_take(struct request_reader *reader);

void request_reader_cleanup(struct request_reader *reader);
void http_exchange_free(struct http_exchange *exchange);
