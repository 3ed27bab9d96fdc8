#include "kube/object.h"

#include <string.h>

#include "base/clock.h"
#include "base/common_text.h"
#include "base/text.h"
#include "kube/event_notes.h"

static const struct json_shape all_but_managed_fields[] = {
    KEEP_OF("metadata", JSON_SHAPE(DROP("managedFields"), KEEP("*"))),
    KEEP("*"),
    {0},
};

int kube_object_parse_as(struct slice text, const struct json_shape *shape, json_object **ret,
                         struct error *err)
{
    CLEANUP(buffer) struct buffer trimmed = {0};

    if (!json_trim(text, shape ? shape : all_but_managed_fields, &trimmed))
        return error_set(err, -EINVAL, "invalid JSON: an object is cut short or garbled");
    return json_parse(trimmed.data, trimmed.len, ret, err);
}

int kube_object_parse(struct slice text, json_object **ret, struct error *err)
{
    return kube_object_parse_as(text, NULL, ret, err);
}

static struct kube_object *allocate(size_t size)
{
    struct arena first_block = {0};
    struct kube_object *object = arena_alloc(&first_block, 1, size);

    object->arena = first_block;
    return object;
}

static void set_key(struct kube_object *object, const char *namespace, const char *name)
{
    CLEANUP(heap) char *key = kube_key(text_or(namespace, NULL), text_or(name, ""));

    object->namespace = common_text(&object->arena, text_or(namespace, NULL));
    object->key = arena_strdup(&object->arena, key);
    object->name = object->key + strlen(key) - strlen(text_or(name, ""));
}

struct kube_object *kube_object_peek(struct slice text)
{
    static const char *const keys[] = {"namespace", "name", "uid", "resourceVersion"};
    struct kube_object *object = allocate(sizeof(*object));
    const char *values[ARRAY_LEN(keys)] = {0};
    struct json_member member = {0};
    struct slice metadata;

    size_t missing = json_scan_find(text, "metadata", &metadata) ? ARRAY_LEN(keys) : 0;
    while (missing > 0 && json_scan_next_member(metadata, &member)) {
        for (size_t i = 0; i < ARRAY_LEN(keys) && member.value.data[0] == '"'; i++) {
            if (values[i] || !json_scan_equal(member.key, keys[i]))
                continue;
            values[i] = arena_strndup(&object->arena, member.value.data + 1, member.value.len - 2);
            missing--;
        }
    }
    set_key(object, values[0], values[1]);
    object->uid = text_or(values[2], "");
    object->resource_version = values[3];
    return object;
}

static void read_owner(json_object *metadata, struct kube_object *object)
{
    JSON_FOREACH(reference, jget(metadata, "ownerReferences")) {
        if (!jget_bool(reference, "controller"))
            continue;
        object->owner.kind = common_text(&object->arena, jget_str(reference, "kind"));
        object->owner.name = arena_strdup(&object->arena, jget_str(reference, "name"));
        object->owner.uid = arena_strdup(&object->arena, jget_str(reference, "uid"));
    }
}

struct kube_object *kube_object_new(json_object *json, size_t size)
{
    json_object *metadata = jget(json, "metadata");
    struct kube_object *object = allocate(size);
    struct arena *arena = &object->arena;

    set_key(object, jget_str(metadata, "namespace"), jget_str(metadata, "name"));
    object->uid = arena_strdup(arena, text_or(jget_str(metadata, "uid"), ""));
    object->resource_version = arena_strdup(arena, jget_str(metadata, "resourceVersion"));
    object->generation = jget_int(metadata, "generation");
    object->deleting = jget(metadata, "deletionTimestamp");
    timestamp_parse(jget_str(metadata, "creationTimestamp"), &object->created_at);
    if (jlen(jget(metadata, "finalizers")) > 0)
        object->finalizers = arena_strdup(arena, json_text(jget(metadata, "finalizers")));
    object->event_notes = arena_strdup(arena, event_notes_text(json, clock_wall_seconds()));
    read_owner(metadata, object);
    return object;
}

struct kube_object *kube_object_stamp(const struct kube_object *object, size_t size)
{
    struct kube_object *stamp = allocate(size);

    set_key(stamp, object->namespace, object->name);
    stamp->uid = arena_strdup(&stamp->arena, object->uid);
    stamp->resource_version = arena_strdup(&stamp->arena, object->resource_version);
    return stamp;
}

void kube_object_free(void *record)
{
    struct kube_object *object = record;

    if (object)
        arena_cleanup(&object->arena);
}

void kube_object_cleanup(struct kube_object **object)
{
    kube_object_free(*object);
}

char *kube_key(const char *namespace, const char *name)
{
    if (!namespace)
        return xstrdup(name);

    /* Every event needs several, and printf is slow. */
    char *key = xrealloc(NULL, strlen(namespace) + strlen(name) + sizeof("/"));
    stpcpy(stpcpy(stpcpy(key, namespace), "/"), name);
    return key;
}

int kube_version_compare(const char *a, const char *b)
{
    a = text_or(a, "");
    b = text_or(b, "");
    if (strlen(a) != strlen(b))
        return strlen(a) < strlen(b) ? -1 : 1;
    return strcmp(a, b);
}

bool kube_object_has_finalizer(const struct kube_object *object, const char *finalizer)
{
    CLEANUP(json) json_object *finalizers = json_from_text(object->finalizers);

    JSON_FOREACH(name, finalizers) {
        if (text_equal(jas_str(name), finalizer))
            return true;
    }
    return false;
}

json_object *kube_guarded_patch(const struct kube_object *object)
{
    return JOBJ({"metadata", JOBJ({"resourceVersion", jstr(object->resource_version)})});
}

json_object *kube_finalizer_patch(const struct kube_object *object, const char *finalizer,
                                  bool present)
{
    CLEANUP(json) json_object *before = json_from_text(object->finalizers);
    json_object *patch = kube_guarded_patch(object);
    json_object *after = jensure_array(jget(patch, "metadata"), "finalizers");

    JSON_FOREACH(name, before) {
        if (!text_equal(jas_str(name), finalizer))
            jappend(after, json_object_get(name));
    }
    if (present)
        jappend(after, jstr(finalizer));
    return patch;
}

json_object *kube_controller_reference(const struct kube_resource *resource,
                                       const struct kube_object *owner)
{
    return JOBJ({"apiVersion", jstr(resource->api_version)}, {"kind", jstr(resource->kind)},
                {"name", jstr(owner->name)}, {"uid", jstr(owner->uid)}, {"controller", jbool(true)},
                {"blockOwnerDeletion", jbool(true)});
}
