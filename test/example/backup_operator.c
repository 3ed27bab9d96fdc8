/* A whole operator. It keeps a copy, NAME-backup, of each ConfigMap that is annotated with
 * example.com/backup: "true". docs/writing-an-operator.md explains it. */
#include "base/log.h"
#include "base/text.h"
#include "kube/environment.h"
#include "kube/manager.h"

struct config_map {
    struct kube_object meta;
    const char *data; /* JSON */
    bool wants_backup;
};

static bool decode(json_object *json, struct kube_object *object)
{
    struct config_map *map = (struct config_map *)object;
    json_object *annotation = jmember(jget(json, "metadata.annotations"), "example.com/backup");
    json_object *data = jget(json, "data");

    map->data = arena_strdup(&object->arena, data ? json_text(data) : "{}");
    map->wants_backup = text_equal(jas_str(annotation), "true");
    return true;
}

static const struct kube_kind config_map_kind = {
    .resource = &(const struct kube_resource){"v1", "ConfigMap", "configmaps"},
    .cache = {.record_size = sizeof(struct config_map), .decode = decode},
};

static const struct kube_watch watches[] = {
    {KUBE_FOR, &config_map_kind},
    {KUBE_OWNS, &config_map_kind},
    {0},
};

static void create_backup(struct kube_reconcile *reconcile, const struct config_map *source,
                          const char *name)
{
    json_object *owner = kube_controller_reference(config_map_kind.resource, &source->meta);
    json_object *metadata = JOBJ({"name", jstr(name)}, {"namespace", jstr(source->meta.namespace)},
                                 {"ownerReferences", JARR(owner)});
    CLEANUP(json) json_object *backup = JOBJ({"metadata", metadata});

    jset(backup, "data", json_from_text(source->data));
    kube_reconcile_create(reconcile, &config_map_kind, backup);
}

static void update_backup(struct kube_reconcile *reconcile, const struct config_map *source,
                          const struct config_map *backup)
{
    CLEANUP(json) json_object *actual = json_from_text(backup->data);
    CLEANUP(json) json_object *wanted = json_from_text(source->data);
    CLEANUP(json) json_object *patch = kube_guarded_patch(&backup->meta);

    jset(patch, "data", json_merge_diff(actual, wanted));
    kube_reconcile_patch(reconcile, &config_map_kind, &backup->meta, NULL, patch);
}

static void reconcile_config_map(struct kube_reconcile *reconcile)
{
    const struct config_map *source = kube_reconcile_object(reconcile);

    /* The garbage collector deletes the backup of a deleted ConfigMap. */
    if (!source || source->meta.deleting) {
        kube_reconcile_done(reconcile, 0);
        return;
    }

    const char *name = arena_printf(&reconcile->arena, "%s-backup", source->meta.name);
    const struct config_map *backup = kube_cache_find(
        kube_reconcile_cache(reconcile, &config_map_kind), source->meta.namespace, name);
    bool is_ours = backup && text_equal(backup->meta.owner.uid, source->meta.uid);

    if (reconcile->refusal)
        LOG(WARN, "the backup was refused", {"key", reconcile->key}, {"error", reconcile->refusal});

    if (source->wants_backup && !backup && !reconcile->refusal)
        create_backup(reconcile, source, name);
    else if (is_ours && !source->wants_backup && !backup->meta.deleting)
        kube_reconcile_delete(reconcile, &config_map_kind, &backup->meta,
                              (struct kube_delete_options){0});
    else if (is_ours && !text_equal(backup->data, source->data))
        update_backup(reconcile, source, backup);
    else
        kube_reconcile_done(reconcile, 0);
}

int main(void)
{
    static const struct kube_reconciler reconciler = {"configmap", watches, reconcile_config_map};
    const struct kube_manager_options options = {.name = "backup", .user_agent = "backup"};
    const struct kube_environment environment = kube_environment_read(NULL);
    CLEANUP(kube_config) struct kube_config config = {0};
    struct kube_manager *manager = NULL;
    struct error err;

    int r = kube_config_load(&environment, &config, &err);
    if (r == 0)
        r = kube_manager_new(&config, &options, &manager, &err);
    if (r == 0) {
        kube_manager_add(manager, &reconciler, NULL);
        r = kube_manager_run(manager, NULL, &err);
    }
    if (r < 0)
        LOG(ERROR, "exiting", {"error", error_text(&err)});
    kube_manager_free(manager);
    return r < 0;
}
