#include "http/exchange.h"

#include <stdlib.h>

void http_exchange_free(struct http_exchange *exchange)
{
    free(exchange->path);
    free(exchange->authorization);
    buffer_cleanup(&exchange->body);
    free(exchange);
}
