#include "launcher/storage/http_get.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "launcher/common/stop_signals.h"

enum {
    MOST_REDIRECTS = 50,
    CONNECT_TIMEOUT_SECONDS = 30,
    SILENCE_TIMEOUT_SECONDS = 120,
    STOP_CHECK_INTERVAL_MS = 100,
    RECEIVE_BUFFER_BYTES = 256 * 1024,
};

struct http_get {
    CURLM *multi;
    CURL *easy;
    struct curl_slist *headers;
    bool is_done;
    CURLcode result;
    char failure[CURL_ERROR_SIZE];

    /* During a read, libcurl delivers straight into the reader's buffer. */
    struct destination {
        uint8_t *buffer;
        size_t size;
        size_t len;
    } destination;

    /* The rest of what one call of libcurl has delivered. The bytes before `taken` have been passed
     * on. The memory is kept, since getting it anew costs more than the download itself. */
    struct surplus {
        uint8_t *data;
        size_t capacity;
        size_t len;
        size_t taken;
    } surplus;
};

/* Returns the part, or NULL if the URL has none. The caller owns the result. */
static char *url_part(const char *url, CURLUPart part)
{
    CURLU *parsed = curl_url();
    char *text = NULL;

    if (curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK)
        curl_url_get(parsed, part, &text, CURLU_DEFAULT_PORT | CURLU_URLDECODE);
    char *copy = xstrdup(text);
    curl_free(text);
    curl_url_cleanup(parsed);
    return copy;
}

static bool is_same_origin(const char *url, const char *other_url)
{
    static const CURLUPart parts[] = {CURLUPART_SCHEME, CURLUPART_HOST, CURLUPART_PORT};

    for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
        CLEANUP(heap) char *part = url_part(url, parts[i]);
        CLEANUP(heap) char *other = url_part(other_url, parts[i]);

        if (!part || !other || strcasecmp(part, other) != 0)
            return false;
    }
    return true;
}

static void surplus_add(struct surplus *surplus, const char *data, size_t len)
{
    if (surplus->len + len > surplus->capacity) {
        surplus->capacity = 2 * (surplus->len + len);
        surplus->data = xrealloc(surplus->data, surplus->capacity);
    }
    memcpy(surplus->data + surplus->len, data, len);
    surplus->len += len;
}

static size_t surplus_take(struct surplus *surplus, uint8_t *buffer, size_t size)
{
    size_t len = MIN(size, surplus->len - surplus->taken);

    memcpy(buffer, surplus->data + surplus->taken, len);
    surplus->taken += len;
    if (surplus->taken == surplus->len)
        surplus->taken = surplus->len = 0;
    return len;
}

static size_t on_body(char *data, size_t size, size_t count, void *userdata)
{
    struct http_get *get = userdata;
    struct destination *destination = &get->destination;
    size_t len = size * count;
    size_t fitting = MIN(len, destination->size - destination->len);

    if (fitting > 0)
        memcpy(destination->buffer + destination->len, data, fitting);
    destination->len += fitting;
    if (fitting < len)
        surplus_add(&get->surplus, data + fitting, len - fitting);
    return len;
}

static void add_credentials(struct http_get *get, const struct http_get_options *options)
{
    CLEANUP(heap) char *user = url_part(options->url, CURLUPART_USER);
    CLEANUP(heap) char *password = url_part(options->url, CURLUPART_PASSWORD);

    curl_easy_setopt(get->easy, CURLOPT_USERNAME, user);
    curl_easy_setopt(get->easy, CURLOPT_PASSWORD, password);
    for (size_t i = 0; i < options->access->headers.len; i++)
        get->headers = curl_slist_append(get->headers, options->access->headers.items[i]);
}

static void add_range(struct http_get *get, const struct http_get_options *options)
{
    CLEANUP(heap) char *range = xasprintf("Range: bytes=%" PRId64 "-", options->offset);
    CLEANUP(heap) char *condition = xasprintf("If-Range: %s", options->if_range);

    get->headers = curl_slist_append(get->headers, range);
    get->headers = curl_slist_append(get->headers, condition);
}

static struct http_get *request_new(const char *url, const struct http_get_options *options)
{
    struct http_get *get = NEW(struct http_get);
    char *certificates = options->access->certificates;

    get->multi = curl_multi_init();
    get->easy = curl_easy_init();
    if (!get->multi || !get->easy)
        abort();
    if (is_same_origin(url, options->url))
        add_credentials(get, options);
    if (options->offset > 0)
        add_range(get, options);
    if (certificates) {
        struct curl_blob blob = {certificates, strlen(certificates), CURL_BLOB_NOCOPY};
        curl_easy_setopt(get->easy, CURLOPT_CAINFO_BLOB, &blob);
    }

    curl_easy_setopt(get->easy, CURLOPT_URL, url);
    curl_easy_setopt(get->easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(get->easy, CURLOPT_USERAGENT, "davit/" DAVIT_VERSION);
    curl_easy_setopt(get->easy, CURLOPT_HTTPHEADER, get->headers);
    curl_easy_setopt(get->easy, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_SECONDS);
    curl_easy_setopt(get->easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(get->easy, CURLOPT_LOW_SPEED_TIME, (long)SILENCE_TIMEOUT_SECONDS);
    curl_easy_setopt(get->easy, CURLOPT_BUFFERSIZE, (long)RECEIVE_BUFFER_BYTES);
    curl_easy_setopt(get->easy, CURLOPT_ERRORBUFFER, get->failure);
    curl_easy_setopt(get->easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(get->easy, CURLOPT_WRITEDATA, get);
    curl_multi_add_handle(get->multi, get->easy);
    return get;
}

static bool has_bytes(const struct http_get *get)
{
    return get->destination.len > 0 || get->surplus.len > 0;
}

/* Runs the transfer until it has bytes to pass on, or has ended. */
static int await_body(struct http_get *get, struct error *err)
{
    while (!has_bytes(get) && !get->is_done) {
        int count = 0;

        if (stop_requested())
            return error_set(err, -EINTR, "the download was interrupted");

        CURLMcode problem = curl_multi_poll(get->multi, NULL, 0, STOP_CHECK_INTERVAL_MS, NULL);
        if (problem == CURLM_OK)
            problem = curl_multi_perform(get->multi, &count);
        if (problem != CURLM_OK)
            return error_set(err, -EIO, "the download failed: %s", curl_multi_strerror(problem));

        const CURLMsg *message = curl_multi_info_read(get->multi, &count);
        if (message) {
            get->is_done = true;
            get->result = message->data.result;
        }
    }
    if (!has_bytes(get) && get->result != CURLE_OK)
        return error_set(err, -EIO, "the download failed: %s",
                         text_or(get->failure, curl_easy_strerror(get->result)));
    return 0;
}

/* Returns where the response redirects to, or NULL. libcurl knows that only after the body. */
static char *redirect_target(struct http_get *get)
{
    struct error ignored;
    char *target = NULL;

    if (http_get_status(get) / 100 != 3)
        return NULL;
    do {
        get->surplus.len = 0;
    } while (!get->is_done && await_body(get, &ignored) == 0);
    curl_easy_getinfo(get->easy, CURLINFO_REDIRECT_URL, &target);
    return xstrdup(target);
}

/* Redirects are followed here, because libcurl would send a header such as X-Api-Key to any host.
 */
int http_get_start(struct http_get_options options, struct http_get **ret, struct error *err)
{
    CLEANUP(heap) char *url = xstrdup(options.url);

    for (int redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
        *ret = request_new(url, &options);
        if (await_body(*ret, err) < 0)
            return error_code(err);

        free(url);
        url = redirect_target(*ret);
        if (!url)
            return 0;
        http_get_cleanup(ret);
    }
    return error_set(err, -ELOOP, "the server redirects more than %d times", MOST_REDIRECTS);
}

long http_get_status(const struct http_get *get)
{
    long status = 0;

    curl_easy_getinfo(get->easy, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

const char *http_get_header(const struct http_get *get, const char *name)
{
    struct curl_header *header = NULL;

    if (curl_easy_header(get->easy, name, 0, CURLH_HEADER, -1, &header) != CURLHE_OK)
        return NULL;
    return header->value;
}

ssize_t http_get_read(struct http_get *get, uint8_t *buffer, size_t size, struct error *err)
{
    if (get->surplus.len > 0)
        return (ssize_t)surplus_take(&get->surplus, buffer, size);

    get->destination = (struct destination){buffer, size};
    int r = await_body(get, err);
    size_t len = get->destination.len;

    get->destination = (struct destination){0};
    return r < 0 ? r : (ssize_t)len;
}

void http_get_cleanup(struct http_get **get)
{
    if (!*get)
        return;
    curl_multi_remove_handle((*get)->multi, (*get)->easy);
    curl_easy_cleanup((*get)->easy);
    curl_multi_cleanup((*get)->multi);
    curl_slist_free_all((*get)->headers);
    free((*get)->surplus.data);
    free(STEAL(*get));
}
