/* Holds the CRDs against the field tables, in both directions.
 *
 * A field that only a CRD has is accepted and then ignored. A field that only a table has is pruned
 * by the API server: a user cannot set it, and the controller would write it again and again. The
 * controller writes every status by encoding its table, so the tables list all that it writes. */
#include <glob.h>

#include "api/gpu_usage.h"
#include "api/own_kinds.h"
#include "api/shipped_crds.h"
#include "api/vm_pool.h"
#include "api/vm_snapshot.h"
#include "api/vm_status.h"
#include "base/buffer.h"
#include "base/file.h"
#include "base/map.h"
#include "support.h"

/* lib/kube adds this field to a status itself. */
#define EVENT_NOTES "status.lastEvents: only in the CRD\n"

/* The CRD has these only to refuse them with advice. */
#define KUBEVIRT_FIELDS                                                      \
    "spec.template: only in the CRD\nspec.domain: only in the CRD\n"         \
    "spec.instancetype: only in the CRD\nspec.preference: only in the CRD\n" \
    "spec.running: only in the CRD\nspec.runStrategy: only in the CRD\n"     \
    "spec.dataVolumeTemplates: only in the CRD\n"

static const struct part {
    const char *crd;
    const char *key;
    const struct field *fields;
    const char *deliberate; /* The differences that are meant to be there, one a line. */
} parts[] = {
    {"virtualmachine", "spec", vm_spec_fields, KUBEVIRT_FIELDS},
    {"virtualmachine", "status", vm_status_fields, EVENT_NOTES},
    {"virtualmachinemigration", "spec", vm_migration_spec_fields},
    {"virtualmachinemigration", "status", vm_migration_status_fields, EVENT_NOTES},
    {"virtualmachinesnapshot", "spec", vm_snapshot_spec_fields},
    {"virtualmachinesnapshot", "status", vm_snapshot_status_fields, EVENT_NOTES},
    {"virtualmachinepool", "spec", vm_pool_spec_fields},
    {"virtualmachinepool", "status", vm_pool_status_fields, EVENT_NOTES},
    {"gpuclaim", "spec", gpu_claim_spec_fields},
    {"gpuclaim", "status", gpu_claim_status_fields, EVENT_NOTES},
    /* displayName is for people: kubectl prints it, and the controller has no use for it. */
    {"gpuclass", "spec", gpu_class_spec_fields, "spec.displayName: only in the CRD\n"},
    {"gpuclass", "status", gpu_class_status_fields, EVENT_NOTES},
    {"gpuusage", "spec", gpu_usage_spec_fields},
};

struct comparison {
    struct map rows;         /* From a path to its row. */
    struct map passed_whole; /* The same, for rows that keep all that is below them as JSON. */
    struct buffer differences;
};

static void differ(struct comparison *comparison, const char *path, const char *how)
{
    buffer_printf(&comparison->differences, "%s: %s\n", path, how);
}

static const char *path_below(const char *path, const char *key)
{
    return arena_printf(&test_arena, "%s.%s", path, key);
}

/* The schema of a list's items, or else `schema` itself. */
static json_object *element_of(json_object *schema)
{
    return jget(schema, "items") ? jget(schema, "items") : schema;
}

static bool type_fits(const struct field *row, json_object *schema)
{
    const char *type = jget_str(schema, "type");

    switch (row->type) {
    case FIELD_STRING:
    case FIELD_DURATION:
    case FIELD_ENUM:
        return text_equal(type, "string");
    case FIELD_TIME:
        return text_equal(jget_str(schema, "format"), "date-time");
    case FIELD_BOOL:
        return text_equal(type, "boolean");
    case FIELD_INT:
    case FIELD_OPTIONAL:
        return text_equal(type, "integer");
    case FIELD_MILLI:
    case FIELD_BYTES:
        return text_equal(type, "number") || jget_bool(schema, "x-kubernetes-int-or-string");
    case FIELD_JSON:
        return text_equal(type, "object") || text_equal(type, "array");
    case FIELD_STRUCT:
    case FIELD_EMBEDDED:
    case FIELD_POINTER:
        return text_equal(type, "object");
    case FIELD_LIST:
        return text_equal(jget_str(schema, "items.type"), "object");
    case FIELD_STRINGS:
        return text_equal(jget_str(schema, "items.type"), "string");
    }
    abort();
}

static bool enum_fits(const char *const *names, json_object *values)
{
    CLEANUP(map) struct map unmatched = {0};

    JSON_FOREACH(value, values)
        map_put(&unmatched, jas_str(value), value);
    for (; *names; names++) {
        if (!text_empty(*names) && !map_remove(&unmatched, *names))
            return false;
    }
    return unmatched.len == 0;
}

static void walk_table(struct comparison *comparison, const struct field *fields,
                       json_object *schema, const char *parent)
{
    for (const struct field *row = fields; row->key; row++) {
        if (row->type == FIELD_EMBEDDED) {
            walk_table(comparison, row->fields, schema, parent);
            continue;
        }

        const char *path = path_below(parent, row->key);
        json_object *property = jget(schema, "properties")
                                    ? jmember(jget(schema, "properties"), row->key)
                                    : jget(schema, "additionalProperties");

        map_put(row->type == FIELD_JSON ? &comparison->passed_whole : &comparison->rows, path,
                (void *)row);
        if (!property)
            differ(comparison, path, "only in the table");
        else if (!type_fits(row, property))
            differ(comparison, path, "the types differ");
        else if (row->names && !enum_fits(row->names, jget(property, "enum")))
            differ(comparison, path, "the enum's values differ");
        else if (row->fields)
            walk_table(comparison, row->fields, element_of(property), path);
    }
}

static void walk_schema(struct comparison *comparison, json_object *schema, const char *parent)
{
    json_object *properties = jget(element_of(schema), "properties");

    if (!properties)
        return;

    json_object_object_foreach(properties, key, property) {
        const char *path = path_below(parent, key);

        if (map_get(&comparison->passed_whole, path))
            continue;
        if (map_get(&comparison->rows, path))
            walk_schema(comparison, property, path);
        else
            differ(comparison, path, "only in the CRD");
    }
}

static const char *differences(const struct field *fields, json_object *schema, const char *path)
{
    struct comparison comparison = {0};

    walk_table(&comparison, fields, schema, path);
    walk_schema(&comparison, schema, path);

    const char *text = arena_strdup(&test_arena, buffer_text(&comparison.differences));
    map_cleanup(&comparison.rows);
    map_cleanup(&comparison.passed_whole);
    buffer_cleanup(&comparison.differences);
    return text;
}

static json_object *schema_of(const char *crd, const char *key)
{
    const char *path = arena_printf(&test_arena, TEST_DIR "/../../crds/%s.yaml", crd);
    CLEANUP(heap) char *text = NULL;
    struct error err;

    if (file_read(path, 1 << 20, &text, NULL, &err) < 0)
        ck_abort_msg("%s", error_text(&err));

    json_object *versions = jget(yaml(text), "spec.versions");
    ck_assert_uint_eq(jlen(versions), 1);
    json_object *version = json_object_array_get_idx(versions, 0);
    return jmember(jget(version, "schema.openAPIV3Schema.properties"), key);
}

TABLE_TEST(crds_and_field_tables_agree, parts)
{
    const struct part *part = &parts[_i];
    const char *found = differences(part->fields, schema_of(part->crd, part->key), part->key);

    ck_assert_msg(text_equal(found, part->deliberate), "crds/%s.yaml:\n%sDeliberate:\n%s",
                  part->crd, found, text_or(part->deliberate, "none"));
}

/* Each case replaces one property of a disk's schema, or removes it. */
static const struct {
    const char *key;
    const char *schema;
    const char *difference;
} edits[] = {
    {"cache", "type: string", "spec.instance.disks.cache: only in the CRD\n"},
    {"readOnly", NULL, "spec.instance.disks.readOnly: only in the table\n"},
    {"serial", NULL, "spec.instance.disks.serial: only in the table\n"},
    {"bootOrder", "type: string", "spec.instance.disks.bootOrder: the types differ\n"},
    {"bus", "{type: string, enum: [virtio]}",
     "spec.instance.disks.bus: the enum's values differ\n"},
    {"bus", "{type: string, enum: [virtio, sata, scsi, usb]}",
     "spec.instance.disks.bus: the enum's values differ\n"},
};

TABLE_TEST(a_difference_from_the_crd_is_found, edits)
{
    json_object *spec = schema_of("virtualmachine", "spec");
    json_object *disk = jget(spec, "properties.instance.properties.disks.items.properties");

    json_object_object_del(disk, edits[_i].key);
    if (edits[_i].schema)
        jset(disk, edits[_i].key, json_object_get(yaml(edits[_i].schema)));
    assert_contains(differences(vm_spec_fields, spec, "spec"), edits[_i].difference);
}

/* Returns how many defaults it compared. */
static size_t check_defaults(json_object *schema, json_object *decoded, const char *path)
{
    json_object *properties = jget(schema, "properties");
    json_object *stated = jget(schema, "default");
    size_t count = 0;

    if (properties) {
        json_object_object_foreach(properties, key, property)
            count += check_defaults(property, jmember(decoded, key), path_below(path, key));
    } else if (stated) {
        ck_assert_msg(json_object_equal(stated, decoded), "%s: the CRD has %s, the decoder %s",
                      path, json_text(stated), json_text(decoded));
        count++;
    }
    return count;
}

static void assert_defaults(const char *crd, const struct field *fields, const void *decoded)
{
    json_object *encoded = keep(fields_encode(fields, decoded));

    ck_assert_uint_gt(check_defaults(schema_of(crd, "spec"), encoded, crd), 0);
}

TEST(decoders_have_the_defaults_of_the_crds)
{
    json_object *json = yaml("{metadata: {name: a},"
                             " spec: {instance: {}, className: a, resourceName: a.com/b}}");
    struct gpu_claim *claim = record_of(json, sizeof(*claim));
    struct gpu_class *class = record_of(json, sizeof(*class));
    struct vm vm;
    struct error err;

    ck_assert_int_eq(vm_decode(json, &claim->meta, &vm, &test_arena, &err), 0);
    gpu_claim_decode(json, claim);
    gpu_class_decode(json, class);
    assert_defaults("virtualmachine", vm_spec_fields, &vm);
    assert_defaults("gpuclaim", gpu_claim_spec_fields, claim);
    assert_defaults("gpuclass", gpu_class_spec_fields, class);
}

static bool has_form_rule(json_object *schema)
{
    JSON_FOREACH(rule, jget(schema, "x-kubernetes-validations")) {
        const char *text = jget_str(rule, "rule");

        if (strstr(text, "self.matches(") || strstr(text, "isQuantity(self)"))
            return true;
    }
    return false;
}

static void find_obscure_errors(json_object *schema, const char *path, struct buffer *found)
{
    json_object *rules = jget(schema, "x-kubernetes-validations");
    bool is_object_name = jget_int(schema, "maxLength") == 253 && rules;
    bool is_users_quantity =
        jget_bool(schema, "x-kubernetes-int-or-string") && !strstr(path, ".status.");
    bool needs_form = is_object_name || is_users_quantity;

    if (jget(schema, "pattern"))
        buffer_printf(found, "%s: replace the pattern by a rule self.matches(r'...')\n", path);
    if (needs_form && !has_form_rule(schema))
        buffer_printf(found, "%s: its rules lack *objectNameRule or *quantityRule\n", path);
    JSON_FOREACH(rule, rules) {
        if (!jget(rule, "message") || !jget(rule, "reason"))
            buffer_printf(found, "%s: a rule needs a message and `reason: FieldValueForbidden`\n",
                          path);
    }

    if (jget(schema, "items"))
        find_obscure_errors(jget(schema, "items"), path, found);
    if (!jget(schema, "properties"))
        return;

    json_object_object_foreach(jget(schema, "properties"), key, property)
        find_obscure_errors(property, path_below(path, key), found);
}

/* The comment at the top of crds/virtualmachine.yaml says why. */
TEST(no_crd_answers_with_a_regular_expression_or_a_type)
{
    CLEANUP(buffer) struct buffer found = {0};

    JSON_FOREACH(crd, keep(shipped_crds())) {
        json_object *version = json_object_array_get_idx(jget(crd, "spec.versions"), 0);

        find_obscure_errors(jget(version, "schema.openAPIV3Schema"),
                            jget_str(crd, "spec.names.kind"), &found);
    }
    ck_assert_msg(found.len == 0, "%.2000s", buffer_text(&found));
}

TEST(each_kind_has_its_crd_in_the_programs)
{
    json_object *fields = keep(shipped_fields());
    int count = 0;

    for (const struct own_kind *kind = own_kinds; kind->resource; kind++, count++)
        ck_assert_msg(jmember(fields, kind->resource->plural), "%s", kind->plural);
    ck_assert_int_eq(json_object_object_length(fields), count);
}

/* With the test above, this keeps a new CRD from being forgotten by `doctor` or `render`. */
TEST(each_file_in_crds_is_in_the_programs)
{
    json_object *shipped = keep(shipped_crds());
    glob_t files;

    ck_assert_int_eq(glob(TEST_DIR "/../../crds/*", 0, NULL, &files), 0);
    size_t count = files.gl_pathc;
    globfree(&files);
    ck_assert_msg(jlen(shipped) == count, "embedded_crds in lib/api/meson.build lacks a CRD");
}
