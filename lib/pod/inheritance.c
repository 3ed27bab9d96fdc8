#include "pod/inheritance.h"

#include <inttypes.h>
#include <string.h>

#include "api/group.h"
#include "api/vm_identity.h"
#include "api/vm_privilege.h"
#include "base/text.h"
#include "pod/limit_range.h"
#include "pod/parts.h"

/* The name under which the API server notes the fields that the controller has set. */
#define FIELD_MANAGER "davit-controller"

static const char *const part_names[] = {"labels", "annotations"};

/* Kinds of keys */

static bool starts_with_any(const char *name, const char *const *prefixes)
{
    for (; *prefixes; prefixes++) {
        if (text_starts_with(name, *prefixes))
            return true;
    }
    return false;
}

/* Tools keep these about the VM itself. On the pod, kubectl would print the VM's last applied text,
 * and a pruning tool would take the pod for a stray object of its own. */
static bool is_bookkeeping(const char *name)
{
    static const char *const prefixes[] = {
        "kubectl.kubernetes.io/", "applyset.kubernetes.io/",
        "argocd.argoproj.io/",    "meta.helm.sh/",
        IDENTITY_PREFIX,          ANNOTATION_FINISHED,
        ANNOTATION_LIMIT_RANGER,  ANNOTATION_POOL_REVISION,
        ANNOTATION_POOL_APPLIED,  NULL,
    };

    return starts_with_any(name, prefixes);
}

static bool is_reserved(enum metadata_part part, const char *name)
{
    return part == METADATA_LABELS ? vm_label_is_reserved(name) : vm_annotation_is_reserved(name);
}

/* Meshes and network plugins read these only when a pod is created. A VM with a reserved key can
 * have been stored without the webhooks, and that key must never reach its pod. */
static bool needs_new_pod(enum metadata_part part, const char *name)
{
    static const char *const prefixes[] = {
        "sidecar.istio.io/",
        "traffic.sidecar.istio.io/",
        "proxy.istio.io/",
        "inject.istio.io/",
        ISTIO_REVISION,
        ISTIO_DATAPLANE_MODE,
        LINKERD_INJECT,
        "config.linkerd.io/",
        "config.alpha.linkerd.io/",
        "kubernetes.io/ingress-bandwidth",
        "kubernetes.io/egress-bandwidth",
        NULL,
    };

    return starts_with_any(name, prefixes) || is_reserved(part, name);
}

/* Davit sets Virtink's label itself where it serves Virtink's API. */
static bool is_followed(const char *name)
{
    return !is_bookkeeping(name) && !text_equal(name, LABEL_VIRTINK_VM);
}

/* Reading */

static size_t member_count(json_object *map)
{
    return json_object_is_type(map, json_type_object) ? (size_t)json_object_object_length(map) : 0;
}

static uint64_t hash_of(json_object *value)
{
    return text_hash(text_or(jas_str(value), ""));
}

static int compare_keys(const void *left, const void *right)
{
    const struct inherited_key *a = left;
    const struct inherited_key *b = right;

    return strcmp(a->name, b->name);
}

/* The keys of `map` that are followed, with the hashes of its values. */
static struct inherited_keys read_keys(json_object *map, struct arena *arena)
{
    struct inherited_keys keys = {0};

    if (member_count(map) == 0)
        return keys;

    keys.items = arena_alloc(arena, member_count(map), sizeof(*keys.items));
    json_object_object_foreach(map, name, value) {
        if (is_followed(name))
            keys.items[keys.len++] =
                (struct inherited_key){arena_strdup(arena, name), hash_of(value)};
    }
    qsort(keys.items, keys.len, sizeof(*keys.items), compare_keys);
    return keys;
}

/* An inheritance with no keys yet. */
static struct inheritance read_guards(json_object *metadata)
{
    json_object *annotations = jget(metadata, "annotations");
    struct inheritance inheritance = {0};

    for (size_t i = 0; i < EVICTION_GUARD_COUNT; i++)
        inheritance.lacks_guard[i] = !jmember(annotations, eviction_guards[i].key);
    return inheritance;
}

struct inheritance inheritance_of_vm(json_object *metadata, struct arena *arena)
{
    struct inheritance vm = read_guards(metadata);

    for (enum metadata_part part = 0; part < METADATA_PART_COUNT; part++)
        vm.parts[part] = read_keys(jget(metadata, part_names[part]), arena);
    return vm;
}

/* A pod of the first release has no list, but the API server knows who has set each key. */
static bool was_set_by_controller(json_object *metadata, enum metadata_part part, const char *name)
{
    json_object *entry = jfind(jget(metadata, "managedFields"), "manager", FIELD_MANAGER);
    CLEANUP(heap) char *path = xasprintf("fieldsV1.f:metadata.f:%s", part_names[part]);
    CLEANUP(heap) char *field = xasprintf("f:%s", name);

    return jmember(jget(entry, path), field);
}

/* A listed key that the pod has lost counts as not received, so it is put back. */
static struct inherited_keys read_received(json_object *metadata, json_object *list,
                                           enum metadata_part part, struct arena *arena)
{
    CLEANUP(arena) struct arena scratch = {0};
    const struct inherited_keys present = read_keys(jget(metadata, part_names[part]), &scratch);
    json_object *listed = jget(list, part_names[part]);
    size_t room = list ? MIN(member_count(listed), present.len) : present.len;
    struct inherited_keys received = {.items = arena_alloc(arena, room, sizeof(*received.items))};

    for (size_t i = 0; i < present.len; i++) {
        struct inherited_key key = present.items[i];
        const char *listed_hash = jas_str(jmember(listed, key.name));

        if (is_reserved(part, key.name) || (list && !listed_hash))
            continue;
        if (list) {
            key.hash = strtoull(listed_hash, NULL, 16);
            key.is_foreign = key.hash != present.items[i].hash;
        } else {
            const char *value = jas_str(jmember(jget(metadata, part_names[part]), key.name));

            /* The controller adds eviction guards of its own, which did not come from the VM. */
            key.is_foreign = !was_set_by_controller(metadata, part, key.name) ||
                             is_eviction_guard(key.name, value);
        }
        key.name = arena_strdup(arena, key.name);
        received.items[received.len++] = key;
    }
    return received;
}

struct inheritance inheritance_of_pod(json_object *metadata, struct arena *arena)
{
    const char *text = jas_str(jmember(jget(metadata, "annotations"), ANNOTATION_INHERITED));
    CLEANUP(json) json_object *list = json_from_text(text);
    struct inheritance pod = read_guards(metadata);

    pod.has_list = list != NULL;
    for (enum metadata_part part = 0; part < METADATA_PART_COUNT; part++)
        pod.parts[part] = read_received(metadata, list, part, arena);
    return pod;
}

struct inheritance inheritance_of_holder(json_object *metadata, struct arena *arena)
{
    json_object *annotations = jget(metadata, "annotations");
    json_object *followed = eviction_annotations_among(annotations);
    CLEANUP(json) json_object *trimmed = JOBJ({"annotations", followed});

    /* With an empty list, the record of a usual holder needs no memory for keys. */
    jset(followed, ANNOTATION_INHERITED,
         jstr(text_or(jas_str(jmember(annotations, ANNOTATION_INHERITED)), "{}")));
    return inheritance_of_pod(trimmed, arena);
}

/* Comparing */

static const struct inherited_key *find(struct inherited_keys keys, const struct inherited_key *key)
{
    return keys.len ? bsearch(key, keys.items, keys.len, sizeof(*key), compare_keys) : NULL;
}

static bool is_due(const struct inherited_key *wanted, struct inherited_keys received)
{
    const struct inherited_key *key = find(received, wanted);

    return !key || key->hash != wanted->hash;
}

static bool is_left_over(const struct inherited_key *received, struct inherited_keys wanted)
{
    return !received->is_foreign && !find(wanted, received);
}

static void widen(struct inheritance_gap *gap, enum metadata_part part, const char *name)
{
    if (needs_new_pod(part, name))
        gap->next_start = name;
    else
        gap->live = name;
}

struct inheritance_gap inheritance_compare(const struct inheritance *vm,
                                           const struct inheritance *pod)
{
    struct inheritance_gap gap = {0};

    for (enum metadata_part part = 0; part < METADATA_PART_COUNT; part++) {
        const struct inherited_keys wanted = vm->parts[part];
        const struct inherited_keys received = pod->parts[part];

        for (size_t i = 0; i < wanted.len; i++) {
            if (is_due(&wanted.items[i], received))
                widen(&gap, part, wanted.items[i].name);
        }
        for (size_t i = 0; i < received.len; i++) {
            if (is_left_over(&received.items[i], wanted))
                widen(&gap, part, received.items[i].name);
        }
    }
    return gap;
}

/* Writing */

static void add_to_list(json_object *list, enum metadata_part part, const struct inherited_key *key)
{
    CLEANUP(heap) char *hash = xasprintf("%" PRIx64, key->hash);

    jset(jensure_object(list, part_names[part]), key->name, jstr(hash));
}

static void store_list(json_object *metadata, json_object *list)
{
    jset(jensure_object(metadata, "annotations"), ANNOTATION_INHERITED, jstr(json_text(list)));
}

static json_object *without_bookkeeping(json_object *map)
{
    json_object *kept = json_object_new_object();

    if (member_count(map) == 0)
        return kept;
    json_object_object_foreach(map, name, value) {
        if (!is_bookkeeping(name))
            jset(kept, name, json_object_get(value));
    }
    return kept;
}

json_object *inheritance_for_new_pod(json_object *metadata)
{
    CLEANUP(arena) struct arena arena = {0};
    CLEANUP(json) json_object *list = json_object_new_object();
    const struct inheritance vm = inheritance_of_vm(metadata, &arena);
    json_object *result = json_object_new_object();

    for (enum metadata_part part = 0; part < METADATA_PART_COUNT; part++) {
        jset(result, part_names[part], without_bookkeeping(jget(metadata, part_names[part])));
        for (size_t i = 0; i < vm.parts[part].len; i++)
            add_to_list(list, part, &vm.parts[part].items[i]);
    }
    store_list(result, list);
    return result;
}

/* The changes to one part; NULL if there are none. Adds to `list` what the pod then has. */
static json_object *changes_to(enum metadata_part part, json_object *values,
                               struct inherited_keys received, json_object *list)
{
    CLEANUP(arena) struct arena arena = {0};
    const struct inherited_keys wanted = read_keys(values, &arena);
    json_object *changes = json_object_new_object();

    for (size_t i = 0; i < wanted.len; i++) {
        const struct inherited_key *key = &wanted.items[i];

        if (needs_new_pod(part, key->name))
            continue;
        add_to_list(list, part, key);
        if (is_due(key, received))
            jset(changes, key->name, json_object_get(jmember(values, key->name)));
    }
    for (size_t i = 0; i < received.len; i++) {
        const struct inherited_key *key = &received.items[i];
        bool stays = needs_new_pod(part, key->name);

        if (stays && (!key->is_foreign || find(wanted, key)))
            add_to_list(list, part, key);
        else if (is_left_over(key, wanted))
            json_object_object_add(changes, key->name, NULL);
    }
    return jnonempty(changes);
}

void inheritance_patch(json_object *metadata, const struct inheritance *pod, json_object *patch)
{
    CLEANUP(json) json_object *list = json_object_new_object();

    for (enum metadata_part part = 0; part < METADATA_PART_COUNT; part++) {
        json_object *values = jget(metadata, part_names[part]);

        jset(patch, part_names[part], changes_to(part, values, pod->parts[part], list));
    }
    store_list(patch, list);
}
