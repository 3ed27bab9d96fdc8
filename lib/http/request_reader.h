/* Parses one HTTP request after another from a stream of bytes, within limits. No I/O. */
#pragma once

#include <llhttp.h>
#include <stdbool.h>

#include "http/exchange.h"
#include "http/server_limits.h"

/* A reader must not move in memory, because its parser points back at it. */
struct request_reader {
    llhttp_t parser;
    const struct http_limits *limits;
    size_t fed; /* Bytes of this request, framing included. */
    size_t header_bytes;
    bool wants_continue; /* The client waits for "100 Continue". The owner clears it. */
    bool keep_alive;
    int refusal; /* The HTTP status, once a limit is exceeded. */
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

/* Returns the request after REQUEST_COMPLETE, and readies the reader for the next one. The caller
 * owns the result. */
struct http_exchange *request_reader_take(struct request_reader *reader);

void request_reader_cleanup(struct request_reader *reader);
