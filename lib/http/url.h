/* Builds and edits URLs, with the right escaping. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Appends `text` percent-encoded, so that it stays one path segment or query value. */
void url_append_escaped(struct buffer *url, const char *text);

/* Appends ?name=value or &name=value. Does nothing for an empty value. */
void url_append_query(struct buffer *url, const char *name, const char *value);

/* Replaces the host in `url`. `*ret_url` is the new URL, and `*ret_address` is the "host:port" of
 * the old one. The caller owns both. */
int url_replace_host(const char *url, const char *host, char **ret_url, char **ret_address,
                     struct error *err);
