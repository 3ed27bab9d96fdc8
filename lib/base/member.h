/* Compile-time checks of a struct member's type, for tables that reach members by offset. Without
 * them, a row that names a member of the wrong type would write over the member's neighbours. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define MEMBER(owner, member) (((owner *)0)->member)

/* offsetof(), which compiles only if `condition(the member)` holds. */
#define CHECKED_OFFSET(owner, member, condition)                                              \
    (offsetof(owner, member) + 0 * sizeof(struct {                                            \
                                   _Static_assert(condition(MEMBER(owner, member)),           \
                                                  "wrong type for the row: member " #member); \
                                   char unused;                                               \
                               }))

/* Conditions. None evaluates its argument. */

#define HAS_TYPE(value, type) __builtin_types_compatible_p(__typeof__(value), type)

#define IS_STRING(value) HAS_TYPE(value, const char *)
#define IS_BOOL(value) HAS_TYPE(value, _Bool)
#define IS_INT64(value) HAS_TYPE(value, int64_t)
#define IS_SIZE(value) HAS_TYPE(value, size_t)
#define IS_STRING_ARRAY(value) \
    (HAS_TYPE(value, const char **) || HAS_TYPE(value, const char *const *))

/* An enum is compatible with `unsigned`, but unlike `unsigned` not with another enum. */
enum unrelated_enum {
    UNRELATED_ENUM_VALUE
};
#define IS_ENUM(value) (HAS_TYPE(value, unsigned) && !HAS_TYPE(value, enum unrelated_enum))

/* 12 is the class that gcc and clang give to structs. */
#define IS_STRUCT(value) (__builtin_classify_type(value) == 12)
#define IS_STRUCT_POINTER(value) (HAS_TYPE(value, __typeof__(&*(value))) && IS_STRUCT(*(value)))
