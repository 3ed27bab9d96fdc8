#include "kube/object.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"

int kube_object_parse(struct slice text, json_object **ret, struct error *err)
{
    CLEANUP(buffer) struct buffer trimmed = {0};
    struct slice metadata;
    struct slice managed;

    if (!json_scan_member(text, "metadata", &metadata) ||
        !json_scan_member(metadata, "managedFields", &managed))
        return json_parse(text.data, text.len, ret, err);

    const char *rest = managed.data + managed.len;
    buffer_append(&trimmed, text.data, (size_t)(managed.data - text.data));
    buffer_printf(&trimmed, "null");
    buffer_append(&trimmed, rest, (size_t)(text.data + text.len - rest));
    return json_parse(trimmed.data, trimmed.len, ret, err);
}

static void read_owner(json_object *metadata, struct kube_object *object)
{
    JSON_FOREACH(reference, jget(metadata, "ownerReferences")) {
        if (!jget_bool(reference, "controller"))
            continue;
        object->owner.kind = arena_strdup(&object->arena, jget_str(reference, "kind"));
        object->owner.name = arena_strdup(&object->arena, jget_str(reference, "name"));
        object->owner.uid = arena_strdup(&object->arena, jget_str(reference, "uid"));
    }
}

struct kube_object *kube_object_new(json_object *json, size_t size)
{
    json_object *metadata = jget(json, "metadata");
    const char *name = text_or(jget_str(metadata, "name"), "");
    struct arena first_block = {0};
    struct kube_object *object = arena_alloc(&first_block, 1, size);
    struct arena *arena = &object->arena;

    *arena = first_block;
    object->namespace = arena_strdup(arena, text_or(jget_str(metadata, "namespace"), NULL));

    CLEANUP(heap) char *key = kube_key(object->namespace, name);
    object->key = arena_strdup(arena, key);
    object->name = object->key + strlen(key) - strlen(name);
    object->uid = arena_strdup(arena, text_or(jget_str(metadata, "uid"), ""));
    object->resource_version = arena_strdup(arena, jget_str(metadata, "resourceVersion"));
    object->generation = jget_int(metadata, "generation");
    object->deleting = jget(metadata, "deletionTimestamp");
    timestamp_parse(jget_str(metadata, "creationTimestamp"), &object->created_at);
    if (jlen(jget(metadata, "finalizers")) > 0)
        object->finalizers = arena_strdup(arena, json_text(jget(metadata, "finalizers")));
    read_owner(metadata, object);
    return object;
}

void kube_object_free(void *record)
{
    struct kube_object *object = record;

    if (object)
        arena_cleanup(&object->arena);
}

char *kube_key(const char *namespace, const char *name)
{
    return namespace ? xasprintf("%s/%s", namespace, name) : xstrdup(name);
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
