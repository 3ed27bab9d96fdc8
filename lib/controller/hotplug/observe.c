#include "controller/hotplug/observe.h"

#include "api/vm_validate.h"
#include "base/clock.h"
#include "base/text.h"
#include "cluster/lookups.h"
#include "cluster/volume_copies.h"
#include "pod/parts.h"
#include "pod/vm_pod.h"
#include "resolve/placement.h"
#include "resolve/related.h"

/* A drain must not keep a guest that is shutting down from its disks. */
#define TOLERATE_CORDON                                                       \
    "[{\"key\":\"node.kubernetes.io/unschedulable\",\"operator\":\"Exists\"," \
    "\"effect\":\"NoSchedule\"}]"

struct gathering {
    const struct cluster *cluster;
    struct hotplug_observed *seen;
    struct vm spec;
    struct obstacle invalid; /* While the spec is invalid, the guest keeps the disks that it has. */
    struct disk_pod_spec template;
};

const struct pod_record *hotplug_live_pod(const struct cluster *cluster, const struct vm_record *vm)
{
    const struct pod_record *pod = kube_cache_find(cluster->pods, vm->meta.namespace, vm->pod_name);
    bool lives = pod && pod->node && !pod->ended && !pod->outlives_launcher;

    return lives && text_equal(pod->meta.uid, vm->status.pod_uid) ? pod : NULL;
}

static void read_spec(struct gathering *gathering)
{
    const struct vm_record *vm = gathering->seen->vm;
    struct arena *arena = &gathering->seen->arena;
    CLEANUP(faults) struct faults faults = {0};
    CLEANUP(json) json_object *json = packed_json_parse(vm->source);
    struct error err;

    if (vm_decode(json, &vm->meta, &gathering->spec, arena, &err) < 0) {
        gathering->spec = (struct vm){.meta = &vm->meta};
        gathering->invalid = OBSTACLE(REASON_INVALID_SPEC, "%s", error_text(&err));
        return;
    }

    vm_validate(&gathering->spec, &gathering->cluster->catalog, &faults);
    CLEANUP(heap) char *text = faults_text(&faults);
    if (text)
        gathering->invalid = OBSTACLE(REASON_INVALID_SPEC, "%s", text);
}

/* Returns NULL if the list is full. */
static struct volume_observed *find_or_add(struct hotplug_observed *seen, const char *name)
{
    for (size_t i = 0; i < seen->volume_count; i++) {
        if (text_equal(seen->volumes[i].name, name))
            return &seen->volumes[i];
    }
    if (seen->volume_count == MAX_OBSERVED_VOLUMES)
        return NULL;
    seen->volumes[seen->volume_count].name = name;
    return &seen->volumes[seen->volume_count++];
}

/* A disk that only stops being hotpluggable stays in the guest, until a restart makes it fixed. */
static void add_wanted(struct gathering *gathering, struct hot_disks reserved)
{
    struct hotplug_observed *seen = gathering->seen;
    const struct vm *spec = &gathering->spec;

    for (size_t i = 0; i < MIN(spec->disk_count, PLAN_MAX_DISKS); i++) {
        const struct vm_disk *disk = &spec->disks[i];
        bool stays = hot_disks_find(reserved, disk->name) && !gathering->invalid.reason &&
                     vm_pvc_name_of(spec, disk->name);

        if (!stays && !vm_disk_is_hotpluggable(spec, disk))
            continue;

        struct hot_disk *wanted = ARENA_NEW(&seen->arena, struct hot_disk);
        *wanted = vm_hot_disk(spec, disk);
        if (vm_disk_is_hotpluggable(spec, disk) ||
            hot_disk_is_same(wanted, hot_disks_find(reserved, disk->name)))
            find_or_add(seen, text_or(disk->name, ""))->wanted = wanted;
    }
}

/* A disk pod stays through migrations, so it is named after the pod in which the run started. */
static const char *name_disk_pod(struct hotplug_observed *seen, const char *volume_name)
{
    const struct kube_object first_pod = {
        .name = vm_pod_name(seen->vm->meta.name, &seen->arena),
        .uid = text_or(seen->vm_pod->run_uid, seen->vm_pod->meta.uid),
    };

    return disk_pod_name(&first_pod, volume_name, &seen->arena);
}

static const struct pod_record *find_disk_pod(const struct gathering *gathering, const char *name)
{
    const struct pod_record *vm_pod = gathering->seen->vm_pod;

    return kube_cache_find(gathering->cluster->pods, vm_pod->meta.namespace,
                           name_disk_pod(gathering->seen, name));
}

static void list_volumes(struct gathering *gathering)
{
    struct hotplug_observed *seen = gathering->seen;
    const struct volume_statuses stored = seen->vm->status.volumes;
    const struct hot_disks reserved =
        seen->vm_pod ? seen->vm_pod->hot_disks : (struct hot_disks){0};

    add_wanted(gathering, reserved);
    for (size_t i = 0; i < reserved.len; i++) {
        struct volume_observed *volume = find_or_add(seen, reserved.items[i].name);

        volume->reserved = &reserved.items[i];
        if (gathering->invalid.reason)
            volume->wanted = volume->reserved;
    }

    /* A volume stays in the status until its claim is free. */
    for (size_t i = 0; seen->vm_pod && i < MIN(stored.len, MAX_OBSERVED_VOLUMES); i++) {
        if (find_disk_pod(gathering, stored.items[i].name))
            find_or_add(seen, stored.items[i].name);
    }
}

static bool is_port_taken(const struct hotplug_observed *seen, int64_t port)
{
    for (size_t i = 0; i < seen->volume_count; i++) {
        if (seen->volumes[i].port == port)
            return true;
    }
    return false;
}

/* A volume keeps its port. A new one gets the lowest that is free, or 0 if none is. */
static void assign_ports(struct hotplug_observed *seen)
{
    for (size_t i = 0; i < seen->volume_count; i++) {
        struct volume_observed *volume = &seen->volumes[i];

        volume->stored = volume_statuses_find(seen->vm->status.volumes, volume->name);
        volume->port = volume->stored ? volume->stored->port : 0;
    }
    for (size_t i = 0; i < seen->volume_count; i++) {
        for (int64_t port = 1; !seen->volumes[i].port && port <= HOTPLUG_PORTS; port++) {
            if (!is_port_taken(seen, port))
                seen->volumes[i].port = port;
        }
    }
}

/* The VM's own rules for nodes do not apply, since a local volume may be on any node. */
static void make_template(struct gathering *gathering)
{
    struct hotplug_observed *seen = gathering->seen;
    struct disk_pod_spec *spec = &gathering->template;
    CLEANUP(json) json_object *tolerations = json_from_text(TOLERATE_CORDON);

    disk_pod_follow_vm(spec, gathering->cluster, &gathering->spec, &seen->arena);
    tolerations_add(tolerations, spec->tolerations);
    spec->tolerations = arena_strdup(&seen->arena, json_text(tolerations));
    spec->node_selector = NULL;
    spec->node_affinity = NULL;
    spec->preferred_node = seen->vm_pod->node;
    spec->owner_resource = &pod_resource;
    spec->owner = &seen->vm_pod->meta;
    spec->plan.linger_seconds = MAX(gathering->spec.grace_seconds, 0);
}

static struct obstacle find_reservation_in_the_way(const struct hotplug_observed *seen,
                                                   const struct hot_disk *wanted,
                                                   struct arena *arena)
{
    const struct hot_disks reserved = seen->vm_pod->hot_disks;

    for (size_t i = 0; i < reserved.len; i++) {
        if (text_equal(reserved.items[i].claim_name, wanted->claim_name))
            return OBSTACLE(REASON_VOLUME_IN_USE,
                            "The guest still has PersistentVolumeClaim \"%s\" as the disk \"%s\".",
                            wanted->claim_name, reserved.items[i].name);
    }
    if (reserved.len == HOTPLUG_PORTS)
        return OBSTACLE(REASON_GUEST_KEEPS_VOLUME,
                        "All %d ports are in use, until the guest lets another disk go.",
                        HOTPLUG_PORTS);
    return (struct obstacle){0};
}

static struct obstacle find_missing_copy(const struct gathering *gathering, const char *volume_name)
{
    struct hotplug_observed *seen = gathering->seen;
    const struct vm_persistent *named =
        vm_volume_persistent(vm_find_volume(&gathering->spec, volume_name));
    const struct related *claim = kube_cache_find(gathering->cluster->related[RELATED_VOLUME_CLAIM],
                                                  seen->vm->meta.namespace, named->name);

    if (!vm_persistent_is_copied(named) || !claim)
        return (struct obstacle){0};
    if (claim->is_copied)
        return copy_ending_obstacle(gathering->cluster, &seen->vm->meta,
                                    (struct disk_use){named->name, true}, &seen->arena);
    return copy_obstacle(seen->vm, claim, &seen->arena);
}

/* Once a running guest may have the disk, nothing about its claim takes it away. */
static void check_claim(const struct gathering *gathering, struct volume_observed *volume)
{
    const struct resolve_context context = cluster_resolve_context(gathering->cluster);
    struct hotplug_observed *seen = gathering->seen;

    if (!volume->wanted || hotplug_is_leaving(volume) ||
        (volume->reserved && (seen->vm_pod->guest_started || gathering->invalid.reason)))
        return;

    volume->unusable = gathering->invalid;
    if (!volume->unusable.reason && !volume->reserved)
        volume->unusable = find_reservation_in_the_way(seen, volume->wanted, &seen->arena);
    if (!volume->unusable.reason)
        volume->unusable =
            resolve_hot_volume(&gathering->spec, vm_find_volume(&gathering->spec, volume->name),
                               &context, &volume->must_bind, &seen->arena);
    if (!volume->unusable.reason)
        volume->unusable = find_missing_copy(gathering, volume->name);
}

/* A new claim is bound on the VM's node. The scheduler binds the claim a moment before the pod,
 * which must not make that pod look outdated. */
static void place_pod(struct volume_observed *volume, const struct related *claim,
                      const struct pod_record *pod, struct arena *arena)
{
    struct disk_pod_spec pinned = volume->spec;

    pinned.node = pinned.preferred_node;
    bool is_being_bound = pod && !pod->wait.reason &&
                          text_equal(pod->spec_hash, disk_pod_placement_hash(&pinned, arena));
    if (is_being_bound || (claim && !claim->volume_name))
        volume->spec = pinned;
}

static void observe_volume(const struct gathering *gathering, struct volume_observed *volume)
{
    const struct cluster *cluster = gathering->cluster;
    struct hotplug_observed *seen = gathering->seen;
    struct arena *arena = &seen->arena;
    const struct hot_disk *disk = volume->reserved ? volume->reserved : volume->wanted;

    volume->disk_pod.pod = find_disk_pod(gathering, volume->name);
    check_claim(gathering, volume);
    if (!disk || volume->unusable.reason == REASON_INVALID_SPEC)
        return;

    const struct related *claim = kube_cache_find(cluster->related[RELATED_VOLUME_CLAIM],
                                                  seen->vm->meta.namespace, disk->claim_name);
    const struct vm_volume *source = vm_find_volume(&gathering->spec, volume->name);
    const struct vm_persistent *named = source ? vm_volume_persistent(source) : NULL;
    struct disk_pod_volume *mounted = ARENA_NEW(arena, struct disk_pod_volume);

    *mounted =
        (struct disk_pod_volume){disk->claim_name, claim && claim->is_block, disk->read_only};
    volume->capacity = claim ? claim->capacity : 0;
    volume->creates_blank = named && (named->populate || named->create) &&
                            !vm_persistent_is_copied(named) && !disk->read_only;
    volume->has_disk_error = vm_ready_reason(&seen->vm->status) == REASON_DISK_ERROR;
    volume->spec = gathering->template;
    volume->spec.name = name_disk_pod(seen, volume->name);
    volume->spec.plan.volumes = mounted;
    volume->spec.plan.volume_count = 1;
    place_pod(volume, claim, volume->disk_pod.pod, arena);
    volume->disk_pod = disk_pod_observe(cluster, &volume->spec, volume->now, arena);
}

static bool serves_a_volume(const struct hotplug_observed *seen, const struct pod_record *pod)
{
    for (size_t i = 0; i < seen->volume_count; i++) {
        if (seen->volumes[i].disk_pod.pod == pod)
            return true;
    }
    return false;
}

static void find_leftover(const struct cluster *cluster, const char *vm_pod_uid,
                          struct hotplug_observed *seen)
{
    MAP_FOREACH(entry, vm_pod_uid ? disk_pods_of(cluster, vm_pod_uid) : NULL) {
        const struct pod_record *pod = entry->value;

        if (!pod->meta.deleting && !serves_a_volume(seen, pod) &&
            text_equal(pod->meta.namespace, seen->vm->meta.namespace))
            seen->leftover = pod;
    }
}

void hotplug_observe(const struct cluster *cluster, const struct vm_record *vm,
                     const struct hotplug_record *record, struct hotplug_observed *seen)
{
    struct gathering gathering = {cluster, seen};

    seen->vm = vm;
    seen->vm_pod = hotplug_live_pod(cluster, vm);
    read_spec(&gathering);
    list_volumes(&gathering);
    assign_ports(seen);
    if (seen->vm_pod)
        make_template(&gathering);
    if (!seen->vm_pod || (record && !text_equal(record->meta.uid, seen->vm_pod->meta.uid)))
        record = NULL;

    for (size_t i = 0; seen->vm_pod && i < seen->volume_count; i++) {
        struct volume_observed *volume = &seen->volumes[i];

        volume->vm_pod = seen->vm_pod;
        volume->generation = vm->meta.generation;
        volume->now = clock_wall_seconds();
        volume->report = volume->reserved ? hotplug_record_find(record, volume->name) : NULL;
        observe_volume(&gathering, volume);
    }

    /* A run counts as over only once the VM's reconciler has made sure of it. */
    find_leftover(cluster, seen->vm_pod ? seen->vm_pod->meta.uid : NULL, seen);
    find_leftover(cluster, vm->status.last_run ? vm->status.last_run->pod_uid : NULL, seen);
}

void hotplug_observed_cleanup(struct hotplug_observed *seen)
{
    arena_cleanup(&seen->arena);
}
