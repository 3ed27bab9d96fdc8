#include "kube/write_body.h"

#include <string.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "base/text.h"

uint64_t hash_combine(uint64_t first, uint64_t second)
{
    uint64_t mixed = (first * UINT64_C(0x9e3779b97f4a7c15)) ^ second;

    mixed *= UINT64_C(0xff51afd7ed558ccd);
    return mixed ^ (mixed >> 32);
}

static bool is_object(json_object *value)
{
    return json_object_is_type(value, json_type_object);
}

/* The hashes of an object's members are added, so that their order does not matter. */
uint64_t write_body_shape(json_object *body)
{
    uint64_t hash = 0;

    if (!is_object(body))
        return hash;

    json_object_object_foreach(body, key, member)
        hash += hash_combine(text_hash(key), write_body_shape(member));
    return hash;
}

/* A message may quote a time or the version, so text is hashed word by word. */
static uint64_t hash_text(const char *text, const char *version)
{
    CLEANUP(heap) char *copy = xstrdup(text);
    char *rest = copy;
    uint64_t hash = 0;
    int64_t seconds;

    for (const char *word; (word = strsep(&rest, " ,."));) {
        if (!text_equal(word, version) && !timestamp_parse(word, &seconds))
            hash = hash_combine(hash, text_hash(word));
    }
    return hash;
}

static uint64_t hash_value(json_object *value, const char *version)
{
    uint64_t hash = json_object_get_type(value);
    const char *text = jas_str(value);

    if (is_object(value)) {
        json_object_object_foreach(value, key, member)
            hash += hash_combine(text_hash(key), hash_value(member, version));
    } else if (json_object_is_type(value, json_type_array)) {
        JSON_FOREACH(item, value)
            hash = hash_combine(hash, hash_value(item, version));
    } else if (!text) {
        hash = hash_combine(hash, (uint64_t)json_object_get_int64(value));
    } else {
        hash = hash_text(text, version);
    }
    return hash;
}

uint64_t write_body_content(json_object *body)
{
    return hash_value(body, jget_str(body, "metadata.resourceVersion"));
}

/* The API server leaves the zero values of its own kinds out. */
static bool is_zero(json_object *value)
{
    static const char *const zeros[] = {"0", "false", "\"\"", "[]", "{}"};

    for (size_t i = 0; value && i < ARRAY_LEN(zeros); i++) {
        if (text_equal(json_text(value), zeros[i]))
            return true;
    }
    return !value;
}

static bool is_same_quantity(json_object *sent, json_object *stored)
{
    struct quantity first;
    struct quantity second;
    struct error ignored;

    return quantity_from_json(sent, &first, &ignored) == 0 &&
           quantity_from_json(stored, &second, &ignored) == 0 && first.nanos == second.nanos;
}

static char *find_change(json_object *sent, json_object *stored, const char *path)
{
    if (is_object(sent)) {
        json_object_object_foreach(sent, key, member) {
            CLEANUP(heap) char *below = xasprintf("%s%s%s", path, path[0] ? "." : "", key);
            bool is_servers = text_equal(below, "metadata.resourceVersion") ||
                              text_equal(below, "metadata.managedFields");
            char *change = is_servers ? NULL : find_change(member, jmember(stored, key), below);

            if (change)
                return change;
        }
        return NULL;
    }

    if (jlen(sent) > 0 && jlen(sent) == jlen(stored)) {
        char *change = NULL;

        for (size_t i = 0; i < jlen(sent) && !change; i++)
            change = find_change(json_object_array_get_idx(sent, i),
                                 json_object_array_get_idx(stored, i), path);
        return change;
    }

    bool is_kept = json_object_equal(sent, stored) || (is_zero(sent) && is_zero(stored)) ||
                   is_same_quantity(sent, stored);
    return is_kept ? NULL : xstrdup(path);
}

char *write_body_find_change(json_object *patch, json_object *stored)
{
    return find_change(patch, stored, "");
}
