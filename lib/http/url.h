/* The parts of a URL that need care. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Appends `text` percent-encoded, so that it stays one path segment or query value. */
void url_append_escaped(struct buffer *url, const char *text);

/* Appends ?name=value or &name=value. Does nothing for an empty value. */
void url_append_query(struct buffer *url, const char *name, const char *value);

/* Puts `host` in place of the URL's own. The caller owns the new URL and the "host:port" that the
 * old one pointed at. */
int url_replace_host(const char *url, const char *host, char **ret_url, char **ret_address,
                     struct error *err);
