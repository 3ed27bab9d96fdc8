#include "http/request_reader.h"

#include <string.h>
#include <strings.h>

#include "base/memory.h"

static int refuse(llhttp_t *parser, int status)
{
    struct request_reader *reader = parser->data;

    reader->refusal = status;
    return -1;
}

static int count_header_bytes(llhttp_t *parser, size_t len)
{
    struct request_reader *reader = parser->data;

    reader->header_bytes += len;
    return reader->header_bytes > reader->limits->header_bytes ? refuse(parser, 431) : 0;
}

static int on_url(llhttp_t *parser, const char *at, size_t len)
{
    struct request_reader *reader = parser->data;

    buffer_append(&reader->url, at, len);
    return count_header_bytes(parser, len);
}

static int on_header_name(llhttp_t *parser, const char *at, size_t len)
{
    struct request_reader *reader = parser->data;

    buffer_append(&reader->header_name, at, len);
    return count_header_bytes(parser, len);
}

static int on_header_value(llhttp_t *parser, const char *at, size_t len)
{
    struct request_reader *reader = parser->data;
    const char *name = buffer_text(&reader->header_name);

    if (strcasecmp(name, "Authorization") == 0)
        buffer_append(&reader->authorization, at, len);
    if (strcasecmp(name, "Expect") == 0)
        reader->wants_continue = true;
    return count_header_bytes(parser, len);
}

static int on_header_end(llhttp_t *parser)
{
    struct request_reader *reader = parser->data;

    buffer_consume(&reader->header_name, reader->header_name.len);
    return 0;
}

static int on_headers_end(llhttp_t *parser)
{
    const struct request_reader *reader = parser->data;

    return parser->content_length > reader->limits->body_bytes ? refuse(parser, 413) : 0;
}

static int on_body(llhttp_t *parser, const char *at, size_t len)
{
    struct request_reader *reader = parser->data;

    if (reader->body.len + len > reader->limits->body_bytes)
        return refuse(parser, 413);
    buffer_append(&reader->body, at, len);
    return 0;
}

static int on_request_end(llhttp_t *parser)
{
    struct request_reader *reader = parser->data;

    reader->keep_alive = llhttp_should_keep_alive(parser);
    return HPE_PAUSED;
}

static const llhttp_settings_t settings = {
    .on_url = on_url,
    .on_header_field = on_header_name,
    .on_header_value = on_header_value,
    .on_header_value_complete = on_header_end,
    .on_headers_complete = on_headers_end,
    .on_body = on_body,
    .on_message_complete = on_request_end,
};

void request_reader_init(struct request_reader *reader, const struct http_limits *limits)
{
    *reader = (struct request_reader){.limits = limits};
    llhttp_init(&reader->parser, HTTP_REQUEST, &settings);
    reader->parser.data = reader;
}

int request_reader_feed(struct request_reader *reader, struct buffer *input)
{
    const char *start = buffer_text(input);
    llhttp_errno_t result = llhttp_execute(&reader->parser, start, input->len);

    if (result == HPE_PAUSED) {
        buffer_consume(input, (size_t)(llhttp_get_error_pos(&reader->parser) - start));
        return REQUEST_COMPLETE;
    }
    reader->fed += input->len;
    buffer_cleanup(input);

    if (result != HPE_OK)
        return reader->refusal ? reader->refusal : 400;

    /* Blank lines and chunk extensions reach no callback, so only this total limits them. */
    size_t most = 2 * (reader->limits->header_bytes + reader->limits->body_bytes);
    return reader->fed > most ? 413 : REQUEST_INCOMPLETE;
}

struct http_exchange *request_reader_take(struct request_reader *reader)
{
    struct http_exchange *exchange = NEW(struct http_exchange);
    const char *url = buffer_text(&reader->url);

    exchange->method = llhttp_method_name(reader->parser.method);
    exchange->path = xstrndup(url, strcspn(url, "?"));
    exchange->authorization = xstrdup(reader->authorization.data);
    exchange->body = reader->body;
    reader->body = (struct buffer){0};

    request_reader_cleanup(reader);
    request_reader_init(reader, reader->limits);
    return exchange;
}

void request_reader_cleanup(struct request_reader *reader)
{
    buffer_cleanup(&reader->url);
    buffer_cleanup(&reader->header_name);
    buffer_cleanup(&reader->authorization);
    buffer_cleanup(&reader->body);
}
