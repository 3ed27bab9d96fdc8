/* Building and reading json-c trees. NULL stands for both "absent" and JSON's null. */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum {
    JSON_MAX_DEPTH = 256
};

struct jpair {
    const char *key;
    json_object *value;
};

/* Constructors return a reference that the caller owns. They consume the values given to them
 * and leave out NULL ones, so an optional field needs no `if`. */
json_object *jobj(const struct jpair *pairs);
json_object *jarr(json_object *const *items, size_t len);
json_object *jstr(const char *text); /* NULL gives NULL. */
json_object *jint(int64_t value);
json_object *jbool(bool value);

#define JOBJ(...) jobj((const struct jpair[]){__VA_ARGS__, {0}})
#define JARR(...)                             \
    jarr((json_object *const[]){__VA_ARGS__}, \
         sizeof((json_object *const[]){__VA_ARGS__}) / sizeof(json_object *))

/* jset() and jappend() consume `value`, and do nothing if it is NULL. */
void jset(json_object *object, const char *key, json_object *value);
void jappend(json_object *array, json_object *value);

/* Consumes `container` and returns it, or returns NULL if it is empty. */
json_object *jnonempty(json_object *container);

/* The member `key`, borrowed, after creating it if it is missing. */
json_object *jensure_object(json_object *object, const char *key);
json_object *jensure_array(json_object *object, const char *key);

/* Readers follow a dotted path such as "metadata.name" and borrow from `root`.
 * A missing value, or one of another type, reads as NULL, 0 or false. */
json_object *jget(json_object *root, const char *path);
const char *jget_str(json_object *root, const char *path);
int64_t jget_int(json_object *root, const char *path);
bool jget_bool(json_object *root, const char *path);

/* Like jget(), for a single key, which may contain dots. */
json_object *jmember(json_object *object, const char *key);

const char *jas_str(json_object *value);
size_t jlen(json_object *array);

/* The first item of `array` whose member `key` is the string `value`, borrowed. */
json_object *jfind(json_object *array, const char *key, const char *value);

/* Does nothing unless `array` is an array. Items are borrowed. */
#define JSON_FOREACH(item, array)                                                                \
    for (json_object *item##_all = (array), *(item) = NULL; item##_all; item##_all = NULL)       \
        for (size_t item##_i = 0; item##_i < jlen(item##_all) &&                                 \
                                  ((item) = json_object_array_get_idx(item##_all, item##_i), 1); \
             item##_i++)

/* Parses exactly one object or array. The caller owns `*ret`. */
int json_parse(const char *text, size_t len, json_object **ret, struct error *err);

/* Parses what json_text() wrote; NULL gives NULL. The caller owns the result. */
json_object *json_from_text(const char *text);

/* Compact text, borrowed until `value` changes. */
const char *json_text(json_object *value);

/* The merge patch (RFC 7386) that turns the object `from` into `to`, or NULL if they are equal.
 * Borrows both; the caller owns the result. */
json_object *json_merge_diff(json_object *from, json_object *to);

static inline void json_cleanup(json_object **value)
{
    json_object_put(*value);
}
