#include "controller/queue/rule_source.h"

#include <string.h>

#include "base/text.h"
#include "cluster/lookups.h"
#include "pod/holder_pod.h"

static json_object *read_claim(const struct cluster *cluster, const char *key)
{
    const struct gpu_claim *claim = kube_cache_get(cluster->claims, key);
    const struct gpu_class *class =
        claim ? gpu_catalog_find(&cluster->catalog, claim->class_name) : NULL;

    return class ? holder_placement(claim, class) : NULL;
}

/* As a list of terms, the migration's selector cannot replace a key of the claim's. */
static json_object *terms_from_selector(const char *text)
{
    CLEANUP(json) json_object *selector = json_from_text(text);
    json_object *rules = json_object_new_array();

    if (json_object_is_type(selector, json_type_object)) {
        json_object_object_foreach(selector, key, value)
            jappend(rules, JOBJ({"key", jstr(key)}, {"operator", jstr("In")},
                                {"values", JARR(json_object_get(value))}));
    }
    rules = jnonempty(rules);
    return rules ? JARR(JOBJ({"matchExpressions", rules})) : NULL;
}

static json_object *read_second_hold(const struct cluster *cluster, const char *key)
{
    const struct gpu_claim *claim = kube_cache_get(cluster->claims, key);
    const struct gpu_class *class =
        claim ? gpu_catalog_find(&cluster->catalog, claim->class_name) : NULL;
    const struct vm_record *vm = class ? attached_vm_of(cluster, claim) : NULL;
    const struct vm_migration *migration =
        vm && vm->status.migration
            ? kube_cache_find(cluster->migrations, vm->meta.namespace, vm->status.migration->name)
            : NULL;

    if (!migration)
        return NULL;

    json_object *rules = second_holder_placement(claim, class);
    jset(rules, "groupTerms", terms_from_selector(migration->node_selector));
    return rules;
}

static json_object *read_vm(const struct cluster *cluster, const char *key)
{
    const struct vm_record *record = kube_cache_get(cluster->vms, key);
    const struct resolve_context context = cluster_resolve_context(cluster);
    CLEANUP(json) json_object *json = record ? packed_json_parse(record->source) : NULL;
    CLEANUP(arena) struct arena arena = {0};
    struct error ignored;
    struct vm vm;

    if (!record || vm_decode(json, &record->meta, &vm, &arena, &ignored) < 0)
        return NULL;
    return vm_resolve_constraints(&vm, &context);
}

json_object *rule_source_read(const struct cluster *cluster, enum rule_source_kind kind,
                              const char *key)
{
    if (kind == RULES_OF_SECOND_HOLD)
        return read_second_hold(cluster, key);
    return kind == RULES_OF_CLAIM ? read_claim(cluster, key) : read_vm(cluster, key);
}

size_t rule_source_bytes(enum rule_source_kind kind, const struct kube_object *object)
{
    if (kind == RULES_OF_VM)
        return packed_json_len(((const struct vm_record *)object)->source);

    const struct gpu_claim *claim = (const struct gpu_claim *)object;
    return strlen(text_or(claim->node_selector, "")) + strlen(text_or(claim->affinity, "")) +
           strlen(text_or(claim->tolerations, ""));
}

static uint64_t mix(uint64_t stamp, uint64_t part)
{
    return stamp * 1000003 + part;
}

static uint64_t mix_version(uint64_t stamp, const struct kube_object *object)
{
    return mix(stamp, text_hash(object ? text_or(object->resource_version, "") : ""));
}

/* A class counts by its generation, because its status changes all the time. */
static uint64_t mix_class(uint64_t stamp, const struct gpu_class *class)
{
    return class ? mix(mix(stamp, text_hash(class->meta.uid)), class->meta.generation) : stamp;
}

uint64_t claim_rules_stamp(const struct cluster *cluster, const struct gpu_claim *claim)
{
    const struct gpu_class *class = gpu_catalog_find(&cluster->catalog, claim->class_name);

    /* The status bears on the rules only if it ties the claim to a node. */
    if (!gpu_claim_pinned_node(claim))
        return mix_class((uint64_t)claim->meta.generation, class);
    return mix_class(mix_version(0, &claim->meta), class);
}

static uint64_t mix_volumes(uint64_t stamp, const struct cluster *cluster,
                            const struct vm_record *vm)
{
    CLEANUP(string_list) struct string_list keys = {0};

    string_list_split(&keys, text_or(vm->related_keys, ""), " ");
    for (size_t i = 0; i < keys.len; i++) {
        const struct related *claim =
            kube_cache_get(cluster->related[RELATED_VOLUME_CLAIM], keys.items[i]);
        const char *volume_name = text_or(claim ? claim->volume_name : NULL, "");

        stamp = mix_version(stamp, claim ? &claim->meta : NULL);
        stamp = mix_version(stamp, kube_cache_get(cluster->related[RELATED_VOLUME], volume_name));
        stamp =
            mix_version(stamp, kube_cache_get(cluster->related[RELATED_ATTACHMENT], keys.items[i]));
    }
    return stamp;
}

uint64_t vm_rules_stamp(const struct cluster *cluster, const struct vm_record *vm)
{
    CLEANUP(string_list) struct string_list keys = {0};
    uint64_t stamp = mix_version(0, &vm->meta);

    vm_record_claim_keys(vm, &keys);
    for (size_t i = 0; i < keys.len; i++)
        stamp = mix_version(stamp, kube_cache_get(cluster->claims, keys.items[i]));
    for (size_t i = 0; i < cluster->catalog.len; i++)
        stamp = mix_class(stamp, cluster->catalog.classes[i]);
    return mix_volumes(stamp, cluster, vm);
}
