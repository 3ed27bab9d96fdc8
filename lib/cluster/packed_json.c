#include "cluster/packed_json.h"

#include <string.h>

#define ZLIB_CONST
#include <zlib.h>

enum {
    LONGEST_TO_COMPRESS = 64 * 1024, /* A longer text would hold up the loop. */
    RAW_WINDOW_BITS = -12,
    MEMORY_LEVEL = 3,
};

struct packed_json {
    uint32_t text_len;
    uint32_t compressed_len; /* 0 if `data` is the text itself. */
    unsigned char data[];
};

/* A spec is too short to repeat itself, so zlib is told beforehand what most specs contain. */
static const unsigned char dictionary[] =
    "\"labels\":{\"nodeSelector\":{\"tolerations\":[{\"resources\":{\"limits\":{\"requests\":{"
    "\"sshKeys\":[{\"secretName\":\"\"gpus\":[{\"claimName\":\"\"className\":\"\"machineType\":"
    "\"pc-"
    "q35-\"masquerade\":{},\"persistentVolumeClaim\":{\"claimName\":\"\"create\":{\"populate\":{"
    "\"url\":\"https://\"cpu\":{\"vcpus\":{\"containerDisk\":{\"image\":\"{\"cloudInit\":{"
    "\"networkData\":\"\",\"userData\":\"#cloud-config\\n"
    "{\"metadata\":{\"annotations\":{\"identity.davit.dev/\":\"{\\\"uuid\\\":\\\"\\\",\\\"macs\\\":"
    "[{\\\"interface\\\":\\\"pod\\\",\\\"mac\\\":\\\"\\\"}]}\"}},\"spec\":{\"antiAffinity\":{"
    "\"group\":\"default\",\"mode\":\"Preferred\",\"topologyKey\":\"kubernetes.io/hostname\"},"
    "\"architecture\":\"amd64\",\"instance\":{\"disks\":[{\"name\":\"root\"},{\"name\":\"\"}],"
    "\"interfaces\":[{\"name\":\"pod\"}],\"memory\":{\"size\":\"Gi\"}},\"networks\":[{\"name\":"
    "\"pod\",\"pod\":{}}],\"runPolicy\":\"Always\",\"terminationGracePeriodSeconds\":30,"
    "\"volumes\":[{";

/* Returns the compressed length, or 0 if that would not be less than `len`. */
static size_t compress_into(unsigned char *output, const char *text, size_t len)
{
    z_stream stream = {
        .next_in = (const unsigned char *)text,
        .avail_in = (unsigned)len,
        .next_out = output,
        .avail_out = (unsigned)len,
    };

    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, RAW_WINDOW_BITS, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        abort();
    deflateSetDictionary(&stream, dictionary, sizeof(dictionary));

    size_t compressed_len = deflate(&stream, Z_FINISH) == Z_STREAM_END ? stream.total_out : 0;
    deflateEnd(&stream);
    return compressed_len;
}

const struct packed_json *packed_json_new(json_object *json, bool is_read_soon, struct arena *arena)
{
    const char *text = json_text(json);
    size_t len = strlen(text);
    CLEANUP(heap) char *output = is_read_soon || len > LONGEST_TO_COMPRESS ? NULL : xcalloc(len, 1);
    size_t compressed_len = output ? compress_into((unsigned char *)output, text, len) : 0;
    size_t size = compressed_len ? compressed_len : len;
    struct packed_json *packed = arena_alloc(arena, 1, sizeof(*packed) + size);

    packed->text_len = (uint32_t)len;
    packed->compressed_len = (uint32_t)compressed_len;
    memcpy(packed->data, compressed_len ? output : text, size);
    return packed;
}

static char *decompress(const struct packed_json *packed)
{
    char *text = xcalloc(packed->text_len + 1, 1);
    z_stream stream = {
        .next_in = packed->data,
        .avail_in = packed->compressed_len,
        .next_out = (unsigned char *)text,
        .avail_out = packed->text_len + 1,
    };

    if (inflateInit2(&stream, RAW_WINDOW_BITS) != Z_OK ||
        inflateSetDictionary(&stream, dictionary, sizeof(dictionary)) != Z_OK ||
        inflate(&stream, Z_FINISH) != Z_STREAM_END)
        abort();
    inflateEnd(&stream);
    return text;
}

json_object *packed_json_parse(const struct packed_json *packed)
{
    if (!packed)
        return NULL;

    CLEANUP(heap)
    char *text = packed->compressed_len ? decompress(packed)
                                        : xstrndup((const char *)packed->data, packed->text_len);
    return json_from_text(text);
}

size_t packed_json_len(const struct packed_json *packed)
{
    return packed->text_len;
}
