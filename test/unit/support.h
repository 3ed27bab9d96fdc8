/* Helpers for unit tests. What they return lives until the test ends. */
#pragma once

#include <check.h>
#include <string.h>

#include "base/string_list.h"
#include "base/text.h"
#include "resolve/resolve.h"

void tests_register(const TTest *test, int case_count);

/* A Check test that registers itself. It runs `case_count` times, with `_i` counting from 0. */
#define LOOP_TEST(name, case_count)                                \
    static const TTest *name;                                      \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        tests_register(name, case_count);                          \
    }                                                              \
    START_TEST(name)

#define TEST(name) LOOP_TEST(name, 1)
#define TABLE_TEST(name, cases) LOOP_TEST(name, ARRAY_LEN(cases))

#define assert_contains(text, part) \
    ck_assert_msg(strstr(text_or(text, ""), part), "\"%s\" lacks \"%s\"", text_or(text, ""), part)

#define assert_json(value, expected_yaml)                                           \
    ck_assert_msg(json_object_equal(value, yaml(expected_yaml)), "got %s, want %s", \
                  json_text(value), expected_yaml)

extern struct arena test_arena;

/* Consumes `value`, and lends it back. */
json_object *keep(json_object *value);

/* The first document, or all of them. */
json_object *yaml(const char *text);
json_object *yaml_documents(const char *text);

/* A cache record of `size` bytes with the metadata of `json`. */
void *record_of(json_object *json, size_t size);

/* A file in a temporary folder of this test's. `text` may be NULL to only name it. */
const char *temp_file(const char *name, const char *text);

/* A cluster made of YAML documents: classes, claims, related objects, at most one node, and last
 * the VM. */
struct scene {
    struct pod_settings settings;
    struct gpu_catalog catalog;
    struct resolve_context context;
    const struct gpu_claim *claims[4];
    struct node_traits node;
    const struct related *related[RELATED_KIND_COUNT][4];
    struct vm vm;
    struct resolved_vm resolved;
    struct obstacle obstacle;
};

struct scene *scene_resolve(json_object *documents, bool emulation);

void test_teardown(void);
