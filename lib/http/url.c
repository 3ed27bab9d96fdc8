#include "http/url.h"

#include <curl/curl.h>
#include <string.h>

#include "base/text.h"

static void curl_text_cleanup(char **text)
{
    curl_free(*text);
}

static void curl_parts_cleanup(CURLU **parts)
{
    curl_url_cleanup(*parts);
}

void url_append_escaped(struct buffer *url, const char *text)
{
    CLEANUP(curl_text) char *escaped = curl_easy_escape(NULL, text, 0);

    if (!escaped)
        abort();
    buffer_append(url, escaped, strlen(escaped));
}

void url_append_query(struct buffer *url, const char *name, const char *value)
{
    if (text_empty(value))
        return;
    buffer_printf(url, "%c%s=", strchr(buffer_text(url), '?') ? '&' : '?', name);
    url_append_escaped(url, value);
}

int url_replace_host(const char *url, const char *host, char **ret_url, char **ret_address,
                     struct error *err)
{
    CLEANUP(curl_parts) CURLU *parts = curl_url();
    CLEANUP(curl_text) char *old_host = NULL;
    CLEANUP(curl_text) char *port = NULL;
    CLEANUP(curl_text) char *replaced = NULL;

    if (curl_url_set(parts, CURLUPART_URL, url, 0) != CURLUE_OK ||
        curl_url_get(parts, CURLUPART_HOST, &old_host, 0) != CURLUE_OK ||
        curl_url_get(parts, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) != CURLUE_OK)
        return error_set(err, -EINVAL, "\"%s\" is not a URL", url);
    if (curl_url_set(parts, CURLUPART_HOST, host, 0) != CURLUE_OK ||
        curl_url_get(parts, CURLUPART_URL, &replaced, 0) != CURLUE_OK)
        return error_set(err, -EINVAL, "\"%s\" is not a host name", host);

    *ret_url = xstrdup(replaced);
    *ret_address = xasprintf("%s:%s", old_host, port);
    return 0;
}
