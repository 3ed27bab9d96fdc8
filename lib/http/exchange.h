/* A request that a server has received and has yet to answer. */
#pragma once

#include "base/buffer.h"

#define HTTP_TEXT "text/plain; charset=utf-8"

/* An exchange stays valid until it is answered, even if its client disconnects first. */
struct http_exchange {
    const char *method;
    char *path;          /* Without the query. */
    char *authorization; /* May be NULL. */
    struct buffer body;
    struct http_connection *connection; /* Private. NULL once the client has disconnected. */
};

/* Consumes `exchange`. A server's handler calls http_answer() instead, which does this too. */
void http_exchange_free(struct http_exchange *exchange);
