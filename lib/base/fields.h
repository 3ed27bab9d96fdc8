/* Converts between structs and JSON. A table with one row for each field describes the struct, so a
 * new field is a new row.
 *
 * Decoding checks types, since json-c would turn "2" into 2. It ignores unknown keys, so that
 * objects from a newer release still decode. Encoding leaves out zero values, unless the row is
 * required. */
#pragma once

#include <stddef.h>

#include "base/arena.h"
#include "base/json.h"
#include "base/member.h"

/* A number for which zero differs from absence. */
struct optional {
    bool set;
    int64_t value;
};

enum field_type {
    FIELD_STRING,   /* const char * */
    FIELD_BOOL,     /* bool */
    FIELD_INT,      /* int64_t */
    FIELD_TIME,     /* int64_t: seconds since the epoch */
    FIELD_DURATION, /* int64_t: seconds, from text such as "1h30m" */
    FIELD_ENUM,     /* an enum, whose values index `names` */
    FIELD_OPTIONAL, /* struct optional */
    FIELD_MILLI,    /* struct optional: a quantity, in thousandths */
    FIELD_BYTES,    /* struct optional: a quantity */
    FIELD_JSON,     /* const char *: an object or array that passes through, as text */
    FIELD_STRUCT,   /* a struct described by `fields` */
    FIELD_EMBEDDED, /* a struct whose `fields` are keys of the enclosing JSON object */
    FIELD_POINTER,  /* a pointer to a struct, NULL if absent */
    FIELD_LIST,     /* a pointer to an array of structs, and a size_t at `count_offset` */
    FIELD_STRINGS,  /* a pointer to an array of strings, and a size_t at `count_offset` */
};

/* Marks a row as one of several alternatives, of which an object should have only one. */
struct field_tag {
    bool is_set;
    unsigned value;
    size_t offset;       /* Of the enum that gets `value` when the row's key is present. */
    size_t count_offset; /* Of a size_t that counts the alternatives that are present. */
};

struct field {
    const char *key;
    enum field_type type;
    bool required;
    bool is_common; /* Of a string that many objects repeat; see common_text.h. */
    size_t offset;
    const char *const *names;   /* Ends with NULL. A value named "" stands for absence. */
    const struct field *fields; /* Ends with a zeroed row. */
    size_t size;
    size_t count_offset;
    struct field_tag tag;
};

/* The member type that each kind of row needs. Lists and pointers have macros of their own. */
#define FIELD_FITS_STRING IS_STRING
#define FIELD_FITS_BOOL IS_BOOL
#define FIELD_FITS_INT IS_INT64
#define FIELD_FITS_TIME IS_INT64
#define FIELD_FITS_DURATION IS_INT64
#define FIELD_FITS_ENUM IS_ENUM
#define FIELD_FITS_OPTIONAL(value) HAS_TYPE(value, struct optional)
#define FIELD_FITS_MILLI FIELD_FITS_OPTIONAL
#define FIELD_FITS_BYTES FIELD_FITS_OPTIONAL
#define FIELD_FITS_JSON IS_STRING
#define FIELD_FITS_STRUCT IS_STRUCT

/* These macros start a row; designated initialisers such as `.required = true` may follow.
 * A row whose member has the wrong type does not compile. */

#define FIELD(name, kind, owner, member) \
    .key = (name), .type = FIELD_##kind, .offset = CHECKED_OFFSET(owner, member, FIELD_FITS_##kind)

#define POINTER_FIELD(name, owner, member, table)               \
    .key = (name), .type = FIELD_POINTER, .fields = (table),    \
    .offset = CHECKED_OFFSET(owner, member, IS_STRUCT_POINTER), \
    .size = sizeof(*MEMBER(owner, member))

#define LIST_FIELD(name, owner, member, count, table)           \
    .key = (name), .type = FIELD_LIST, .fields = (table),       \
    .offset = CHECKED_OFFSET(owner, member, IS_STRUCT_POINTER), \
    .size = sizeof(*MEMBER(owner, member)), .count_offset = CHECKED_OFFSET(owner, count, IS_SIZE)

#define STRINGS_FIELD(name, owner, member, count)                                     \
    .key = (name), .type = FIELD_STRINGS,                                             \
    .offset = CHECKED_OFFSET(owner, member, IS_STRING_ARRAY), .size = sizeof(char *), \
    .count_offset = CHECKED_OFFSET(owner, count, IS_SIZE)

/* An object in JSON whose members go straight into the enclosing struct. */
#define GROUP_FIELD(name, table) .key = (name), .type = FIELD_STRUCT, .fields = (table)

/* A struct whose members go straight into the enclosing JSON object, like an embedded struct in Go.
 * Two formats can share a struct and its table in this way. */
#define EMBEDDED_FIELDS(owner, member, table)             \
    .key = "", .type = FIELD_EMBEDDED, .fields = (table), \
    .offset = CHECKED_OFFSET(owner, member, IS_STRUCT)

/* Follows the start of a row, and makes it one alternative of a tagged union. If an object has
 * several, the last row wins and `count` is over 1: validation must refuse that. */
#define TAGGED(owner, tag_member, count, tag_value)                        \
    .tag = {true, (tag_value), CHECKED_OFFSET(owner, tag_member, IS_ENUM), \
            CHECKED_OFFSET(owner, count, IS_SIZE)}

/* The table of an object such as `bridge: {}`, which says all by being present. */
extern const struct field no_fields[];

/* Decodes `object` into `target`. An absent key leaves its member alone, so set any defaults first.
 * All that `target` points to afterwards belongs to `arena`. */
int fields_decode(json_object *object, const struct field *fields, void *target,
                  struct arena *arena, struct error *err);

/* The same, but passes over a field that is unreadable, or required and missing. That suits a
 * status, which the controller writes again, and of which an older CRD keeps only a part. */
void fields_decode_readable(json_object *object, const struct field *fields, void *target,
                            struct arena *arena);

/* Fails on a key, at any depth, that neither table has. Use this for files that people write, where
 * an unknown key is a typing mistake. `more` may be NULL. */
int fields_refuse_unknown(json_object *object, const struct field *fields, const struct field *more,
                          struct error *err);

/* The keys of a table's tagged rows, as "a, b and c". The arena owns the result. */
const char *fields_list_alternatives(const struct field *fields, struct arena *arena);

/* The caller owns the result. */
json_object *fields_encode(const struct field *fields, const void *source);
