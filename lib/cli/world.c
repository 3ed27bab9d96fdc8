#include "cli/world.h"

#include "base/text.h"

#define ASSUMED_NODE "assumed-node"
#define ASSUMED_CLASS "assumed"
#define ASSUMED_DOMAIN "assumed.example.com"

#define ASSUME(world, ...) string_list_adopt(&(world)->assumptions, xasprintf(__VA_ARGS__))

static void *find(const struct world *world, const char *kind, const char *namespace,
                  const char *name)
{
    CLEANUP(heap)
    char *key = xasprintf("%s/%s/%s", kind, text_or(namespace, ""), text_or(name, ""));

    return map_get(&world->records, key);
}

static void *add(struct world *world, const char *kind, json_object *json, size_t size)
{
    struct kube_object *record = kube_object_new(json, size);
    CLEANUP(heap)
    char *key = xasprintf("%s/%s/%s", kind, text_or(record->namespace, ""), record->name);
    struct kube_object *replaced = map_put(&world->records, key, record);

    for (size_t i = 0; replaced && i < world->catalog.len; i++) {
        if (&world->catalog.classes[i]->meta == replaced)
            world->catalog.classes[i] = world->catalog.classes[--world->catalog.len];
    }
    kube_object_free(replaced);
    return record;
}

const struct gpu_class *world_add_class(struct world *world, json_object *json)
{
    struct gpu_class *class = add(world, gpu_class_resource.kind, json, sizeof(*class));
    struct gpu_catalog *catalog = &world->catalog;

    gpu_class_decode(json, class);
    catalog->classes = xrealloc(catalog->classes, (catalog->len + 1) * sizeof(void *));
    catalog->classes[catalog->len++] = class;
    return class;
}

const struct gpu_claim *world_add_claim(struct world *world, json_object *json)
{
    struct gpu_claim *claim = add(world, gpu_claim_resource.kind, json, sizeof(*claim));

    gpu_claim_decode(json, claim);
    claim->status.attached = (struct claim_attachment){0};
    return claim;
}

void world_add_related(struct world *world, enum related_kind kind, json_object *json)
{
    related_decode(kind, json,
                   add(world, related_resources[kind].kind, json, sizeof(struct related)));
}

/* Consumes `spec`, which may be NULL. The caller owns the result. */
static json_object *object_named(const char *namespace, const char *name, json_object *spec)
{
    return JOBJ({"metadata", JOBJ({"namespace", jstr(namespace)}, {"name", jstr(name)})},
                {"spec", spec});
}

static void provide_class(struct world *world, const char *name)
{
    if (text_empty(name) || gpu_catalog_find(&world->catalog, name))
        return;

    const char *resource = arena_printf(&world->arena, ASSUMED_DOMAIN "/%s", name);
    CLEANUP(json)
    json_object *json = object_named(NULL, name, JOBJ({"resourceName", jstr(resource)}));
    world_add_class(world, json);
    ASSUME(world, "GPUClass \"%s\" is not in the input; assuming the resource %s", name, resource);
}

static void provide_claim(struct world *world, const char *namespace, const char *name)
{
    static const struct condition bound = {.type = CLAIM_CONDITION_BOUND, .status = CONDITION_TRUE};

    if (!find(world, gpu_claim_resource.kind, namespace, name)) {
        CLEANUP(json)
        json_object *json = object_named(namespace, name, JOBJ({"className", jstr(ASSUMED_CLASS)}));
        world_add_claim(world, json);
        ASSUME(world,
               "GPUClaim \"%s\" is not in the input; assuming one GPU of class \"" ASSUMED_CLASS
               "\"",
               name);
    }

    struct gpu_claim *claim = find(world, gpu_claim_resource.kind, namespace, name);
    provide_class(world, claim->class_name);
    if (!claim->status.node) {
        claim->status.node = ASSUMED_NODE;
        ASSUME(world, "assuming that GPUClaim \"%s\" is bound on node " ASSUMED_NODE, name);
    }
    claim->status.conditions = (struct conditions){&bound, 1};
}

static void provide_volume(struct world *world, const char *namespace, const char *name)
{
    if (text_empty(name) ||
        find(world, related_resources[RELATED_VOLUME_CLAIM].kind, namespace, name))
        return;

    json_object *size = JOBJ({"requests", JOBJ({"storage", jstr("10Gi")})});
    CLEANUP(json) json_object *json = object_named(namespace, name, JOBJ({"resources", size}));
    world_add_related(world, RELATED_VOLUME_CLAIM, json);
    ASSUME(world, "PersistentVolumeClaim \"%s\" is not in the input; assuming a Filesystem of 10Gi",
           name);
}

static void provide_attachment(struct world *world, struct attachment_name name, bool for_sriov)
{
    const char *kind = related_resources[RELATED_ATTACHMENT].kind;

    if (text_empty(name.name) || find(world, kind, name.namespace, name.name))
        return;

    CLEANUP(json) json_object *json = object_named(name.namespace, name.name, NULL);
    struct related *attachment = add(world, kind, json, sizeof(*attachment));
    attachment->resource = for_sriov ? ASSUMED_DOMAIN "/sriov" : NULL;
    ASSUME(world, "%s \"%s\" is not in the input; assuming that it asks for %s", kind, name.name,
           text_or(attachment->resource, "no resource"));
}

void world_provide_for(struct world *world, const struct vm *vm)
{
    for (size_t i = 0; i < vm->gpu_count; i++) {
        provide_class(world, vm->gpus[i].class_name);
        if (!text_empty(vm->gpus[i].claim_name))
            provide_claim(world, vm->meta->namespace, vm->gpus[i].claim_name);
    }
    for (size_t i = 0; i < vm->volume_count; i++) {
        const struct vm_persistent *volume = vm_volume_persistent(&vm->volumes[i]);
        provide_volume(world, vm->meta->namespace, volume ? volume->name : NULL);
    }
    for (size_t i = 0; i < vm->interface_count; i++) {
        const struct vm_network *network = vm_find_network(vm, vm->interfaces[i].name);

        if (network && network->multus)
            provide_attachment(world, vm_attachment_name(vm, network->multus, &world->arena),
                               vm->interfaces[i].sriov != NULL);
    }
}

static const struct gpu_claim *find_claim(const struct vm *vm, const char *name, void *userdata)
{
    return find(userdata, gpu_claim_resource.kind, vm->meta->namespace, name);
}

static const struct related *find_related(enum related_kind kind, const char *namespace,
                                          const char *name, void *userdata)
{
    return find(userdata, related_resources[kind].kind, namespace, name);
}

struct resolve_context world_context(struct world *world)
{
    return (struct resolve_context){
        .settings = &world->settings,
        .catalog = &world->catalog,
        .find_claim = find_claim,
        .find_related = find_related,
        .userdata = world,
    };
}

void world_cleanup(struct world *world)
{
    string_list_cleanup(&world->assumptions);
    map_clear(&world->records, kube_object_free);
    free(world->catalog.classes);
    arena_cleanup(&world->arena);
}
