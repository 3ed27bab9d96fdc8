#include "cluster/pod_record.h"

#include <string.h>

#include "api/group.h"
#include "api/vm_eviction.h"
#include "base/clock.h"
#include "base/common_text.h"
#include "base/quantity.h"
#include "base/text.h"
#include "pod/disk_pod.h"
#include "pod/health_probe.h"
#include "pod/holder_pod.h"
#include "pod/limit_range.h"
#include "pod/vm_pod.h"

static const struct json_shape container_shape[] = {
    KEEP("name"),
    KEEP("image"),
    KEEP("imagePullPolicy"),
    KEEP("restartPolicy"),
    KEEP("readinessProbe"),
    KEEP_OF("resources", JSON_SHAPE(KEEP("requests"), KEEP("limits"))),
    {0},
};

static const struct json_shape container_status_shape[] = {
    KEEP("name"),        KEEP("state"),     KEEP("started"), KEEP("ready"),
    KEEP("containerID"), KEEP("resources"), KEEP("imageID"), {0},
};

static const struct json_shape managed_keys_shape[] = {
    KEEP_OF("f:metadata", JSON_SHAPE(KEEP("f:labels"), KEEP("f:annotations"))),
    {0},
};

static const struct json_shape davit_metadata_shape[] = {
    KEEP_IDENTITY,
    KEEP("deletionGracePeriodSeconds"),
    KEEP("labels"),
    KEEP_OF("annotations", JSON_SHAPE(DROP(ANNOTATION_PLAN), KEEP("*"))),
    KEEP_OF("managedFields", JSON_SHAPE(KEEP("manager"), KEEP_OF("fieldsV1", managed_keys_shape))),
    {0},
};

static const struct json_shape spec_shape[] = {
    KEEP("nodeName"),
    KEEP("schedulingGates"),
    KEEP("readinessGates"),
    KEEP("resourceClaims"),
    KEEP_OF("affinity", JSON_SHAPE(KEEP("nodeAffinity"))),
    KEEP_OF("containers", container_shape),
    KEEP_OF("initContainers", container_shape),
    KEEP_OF("volumes", JSON_SHAPE(KEEP("name"), KEEP("persistentVolumeClaim"))),
    {0},
};

static const struct json_shape status_shape[] = {
    KEEP("phase"),
    KEEP("reason"),
    KEEP("message"),
    KEEP("startTime"),
    KEEP("qosClass"),
    KEEP("observedGeneration"),
    KEEP("podIP"),
    KEEP("podIPs"),
    KEEP("nominatedNodeName"),
    KEEP("conditions"),
    KEEP_OF("containerStatuses", container_status_shape),
    KEEP_OF("initContainerStatuses", container_status_shape),
    {0},
};

static const struct json_shape any_pod_shape[] = {
    KEEP_OF("metadata", JSON_SHAPE(KEEP_IDENTITY, KEEP("deletionGracePeriodSeconds"))),
    KEEP_OF("spec", spec_shape),
    KEEP_OF("status", status_shape),
    {0},
};

static const struct json_shape davit_pod_shape[] = {
    KEEP_OF("metadata", davit_metadata_shape),
    KEEP_OF("spec", spec_shape),
    KEEP_OF("status", status_shape),
    {0},
};

static bool is_named_like_davits(const char *name)
{
    return text_starts_with(name, VM_POD_NAME_PREFIX) ||
           text_starts_with(name, HOLDER_NAME_PREFIX) ||
           text_starts_with(name, DISK_POD_NAME_PREFIX);
}

const struct json_shape *pod_record_shape(const char *name)
{
    return is_named_like_davits(name) ? davit_pod_shape : any_pod_shape;
}

static bool condition_is(json_object *status, const char *type, const char *value)
{
    return text_equal(jget_str(jfind(jget(status, "conditions"), "type", type), "status"), value);
}

static void read_gates(json_object *spec, struct pod_record *pod)
{
    CLEANUP(json) json_object *others = json_object_new_array();

    JSON_FOREACH(gate, jget(spec, "schedulingGates")) {
        const char *name = jget_str(gate, "name");

        pod->gated = true;
        if (text_equal(name, SCHEDULING_GATE) || text_equal(name, HOLDER_GATE))
            pod->has_own_gate = true;
        else
            jappend(others, json_object_get(gate));
    }
    if (jlen(others) > 0)
        pod->other_gates = arena_strdup(&pod->meta.arena, json_text(others));
}

/* The scheduler's notes on preemption double a message, and a user cannot act on them. */
static const char *without_preemption(const char *message, struct arena *arena)
{
    const char *tail = strstr(message, " no new claims to deallocate");

    if (!tail)
        tail = strstr(message, " still not schedulable");
    if (!tail)
        tail = strstr(message, " preemption: ");
    return tail ? arena_strndup(arena, message, (size_t)(tail - message)) : message;
}

/* A node lacks the total of slots only if it also lacks one class's, which the message names. */
static const char *without_total(const char *message, struct arena *arena)
{
    static const char item[] = " Insufficient " RESOURCE_ALL_SLOTS ", ";
    const char *found = strstr(message, item);
    const char *start = found;

    if (!found)
        return message;
    while (start > message && start[-1] != ' ')
        start--;
    return arena_printf(arena, "%.*s%s", (int)(start - message), message, found + strlen(item));
}

/* The scheduler speaks of slots, which users never asked for. */
static struct obstacle explain_unschedulable(const char *message, struct arena *arena)
{
    static const char short_of_slots[] = "Insufficient " SLOT_PREFIX;
    const char *slot = strstr(message, short_of_slots);

    if (slot) {
        const char *class = slot + strlen(short_of_slots);
        int len = (int)strcspn(class, ", ");
        len -= len > 0 && class[len - 1] == '.';
        return (struct obstacle){
            REASON_WAITING_FOR_GPU,
            arena_printf(arena,
                         "No suitable node has enough GPUs of class \"%.*s\" that are neither held "
                         "nor in use. The scheduler says: %s",
                         len, class, message)};
    }

    if (strstr(message, "cannot allocate all claims"))
        return OBSTACLE(REASON_WAITING_FOR_GPU,
                        "No suitable node has enough free cards that meet the order. The scheduler "
                        "says: %s",
                        message);

    const char *hint = "";
    if (strstr(message, "Insufficient " RESOURCE_KVM))
        hint = "Guests need a node with davit-node and /dev/kvm, or else --emulation. ";
    else if (strstr(message, "Insufficient " RESOURCE_TUN) ||
             strstr(message, "Insufficient " RESOURCE_VHOST_NET))
        hint = "This network needs a node with davit-node, /dev/net/tun and /dev/vhost-net. ";
    return (struct obstacle){REASON_UNSCHEDULABLE,
                             arena_printf(arena, "%sThe scheduler says: %s", hint, message)};
}

static void read_scheduling_wait(json_object *status, struct pod_record *pod)
{
    json_object *scheduled = jfind(jget(status, "conditions"), "type", "PodScheduled");
    const char *message = jget_str(scheduled, "message");
    struct arena *arena = &pod->meta.arena;

    if (pod->other_gates)
        pod->wait = (struct obstacle){
            REASON_SCHEDULING_GATED,
            arena_printf(arena, "The pod waits for the scheduling gates %s.", pod->other_gates)};
    else if (message && !text_equal(jget_str(scheduled, "reason"), "SchedulingGated"))
        pod->wait =
            explain_unschedulable(without_total(without_preemption(message, arena), arena), arena);
}

static void read_container_wait(json_object *statuses, struct pod_record *pod)
{
    struct arena *arena = &pod->meta.arena;

    JSON_FOREACH(container, statuses) {
        const char *reason = jget_str(container, "state.waiting.reason");

        if (pod->wait.reason || text_empty(reason) || text_equal(reason, "ContainerCreating") ||
            text_equal(reason, "PodInitializing"))
            continue;

        pod->stuck_on_image = strstr(reason, "Image");
        pod->wait.reason = pod->stuck_on_image ? REASON_IMAGE_UNAVAILABLE : REASON_CONTAINER_STUCK;
        pod->wait.message =
            arena_printf(arena, "Container \"%s\": %s", text_or(jget_str(container, "name"), ""),
                         text_or(jget_str(container, "state.waiting.message"), reason));
    }
}

static void read_disruption(json_object *status, json_object *launcher, struct pod_record *pod)
{
    json_object *target = jfind(jget(status, "conditions"), "type", "DisruptionTarget");
    struct arena *arena = &pod->meta.arena;
    enum reason reason = REASON_NONE;
    const char *message = NULL;

    /* The scheduler marks its victim first, and a policy may then refuse the deletion. */
    bool is_spared =
        !pod->meta.deleting && text_equal(jget_str(target, "reason"), "PreemptionByScheduler");

    if (text_equal(jget_str(launcher, "state.terminated.reason"), "OOMKilled")) {
        reason = REASON_OUT_OF_MEMORY;
        message = "QEMU ran out of memory. Raise spec.resources.limits.memory, or the GPUClass's "
                  "memoryOverhead.";
    } else if (condition_is(status, "DisruptionTarget", "True") && !is_spared) {
        reason = REASON_EVICTED;
        message = text_or(jget_str(target, "message"), "The pod was evicted.");
    } else if (jget_str(status, "reason")) {
        reason = REASON_POD_FAILED;
        message = text_or(jget_str(status, "message"), jget_str(status, "reason"));
    }
    pod->disruption = (struct obstacle){reason, arena_strdup(arena, message)};
}

static void read_outcome(json_object *status, json_object *launcher, struct pod_record *pod)
{
    struct arena *arena = &pod->meta.arena;
    json_object *terminated = jget(launcher, "state.terminated");
    const char *reason = text_or(jget_str(terminated, "reason"), "");
    const char *message = jget_str(terminated, "message");

    if (outcome_decode(message, &pod->outcome, arena))
        return;

    if (terminated) {
        /* A kubelet that has lost a container cannot say how far it got. */
        pod->outcome.booted = jget(launcher, "containerID") && text_equal(reason, "Unknown");
        pod->outcome.reason = reason_name(REASON_LAUNCHER_FAILED);
        pod->outcome.message = arena_printf(arena, "The launcher ended with status %d (%s). %s",
                                            (int)jget_int(terminated, "exitCode"), reason,
                                            text_or(message, "It left no message."));
    }
    JSON_FOREACH(container, jget(status, "initContainerStatuses")) {
        if (!pod->ended || terminated || jget_int(container, "state.terminated.exitCode") == 0)
            continue;
        pod->outcome.reason = reason_name(REASON_SETUP_FAILED);
        pod->outcome.message = arena_printf(
            arena, "Container \"%s\" failed. %s", text_or(jget_str(container, "name"), ""),
            text_or(jget_str(container, "state.terminated.message"), "It left no message."));
        break;
    }
}

/* The kubelet itself ends a pod that has only init containers left, and its final report may add
 * the cause, such as an eviction. An ordinary container puts that report off for good. */
static bool outlives_launcher(json_object *status, json_object *launcher)
{
    if (!jget(launcher, "state.terminated"))
        return false;
    JSON_FOREACH(container, jget(status, "containerStatuses")) {
        if (!jget(container, "state.terminated"))
            return true;
    }
    return false;
}

/* Only the node controller clears Ready while nothing in the pod stands against it. */
static bool is_marked_unready(json_object *json)
{
    json_object *status = jget(json, "status");
    json_object *ready = jfind(jget(status, "conditions"), "type", "Ready");

    JSON_FOREACH(gate, jget(json, "spec.readinessGates")) {
        if (!condition_is(status, text_or(jget_str(gate, "conditionType"), ""), "True"))
            return false;
    }
    /* The kubelet may not have noticed yet that the last gate has opened. */
    if (text_equal(jget_str(ready, "reason"), "ReadinessGatesNotReady"))
        return false;
    return condition_is(status, "ContainersReady", "True") &&
           condition_is(status, "Ready", "False");
}

/* Velero adds this init container, which ends when the volumes have their files back. */
static bool waits_for_velero(json_object *json)
{
    static const char name[] = "restore-wait";
    json_object *status = jfind(jget(json, "status.initContainerStatuses"), "name", name);

    return jfind(jget(json, "spec.initContainers"), "name", name) &&
           !jget(status, "state.terminated");
}

static int64_t storage_limit_of(json_object *container)
{
    json_object *limit = jget(container, "resources.limits.ephemeral-storage");
    struct quantity quantity;
    struct error ignored;
    int64_t bytes = 0;

    if (limit && quantity_from_json(limit, &quantity, &ignored) == 0)
        quantity_value(quantity, &bytes, &ignored);
    return bytes;
}

static void read_guest(json_object *json, json_object *launcher, struct pod_record *pod)
{
    json_object *status = jget(json, "status");
    json_object *container = jfind(jget(json, "spec.containers"), "name", LAUNCHER_CONTAINER);

    pod->ip = arena_strdup(&pod->meta.arena, jget_str(status, "podIP"));
    JSON_FOREACH(entry, jget(status, "podIPs")) {
        if (!text_equal(jget_str(entry, "ip"), pod->ip))
            pod->second_ip = arena_strdup(&pod->meta.arena, jget_str(entry, "ip"));
    }
    pod->vm_label =
        arena_strdup(&pod->meta.arena, jas_str(jmember(jget(json, "metadata.labels"), LABEL_VM)));
    pod->protected_for = arena_strdup(
        &pod->meta.arena, jas_str(jmember(jget(json, "metadata.labels"), LABEL_PROTECTED_FOR)));
    pod->has_launcher = container;
    pod->storage_limit = storage_limit_of(container);
    pod->restores_volumes = !pod->ended && !pod->has_own_gate && waits_for_velero(json);
    pod->launcher_runs = jget(launcher, "state.running");
    pod->launcher_has_log = jget(launcher, "containerID") && !jget(launcher, "state.waiting");
    pod->guest_started = jget_bool(launcher, "started");
    pod->deletion_grace_seconds = jget_int(json, "metadata.deletionGracePeriodSeconds");
    pod->control =
        control_decode(jas_str(jmember(jget(json, "metadata.annotations"), ANNOTATION_CONTROL)));

    /* The kubelet may report readiness a moment later, which is not worth a second write. */
    json_object *probe = jget(container, "readinessProbe");
    bool has_health_probe = is_health_probe(probe);
    pod->guest_ready = !probe || has_health_probe || jget_bool(launcher, "ready");

    json_object *health =
        has_health_probe ? launcher
                         : jfind(jget(status, "initContainerStatuses"), "name", HEALTH_CONTAINER);
    pod->has_channel =
        has_health_probe || jfind(jget(json, "spec.initContainers"), "name", HEALTH_CONTAINER);
    pod->shows_stall =
        pod->guest_started && pod->launcher_runs && health && !jget_bool(health, "ready");
    pod->marked_unready = is_marked_unready(json);
    pod->outlives_launcher = !pod->ended && outlives_launcher(status, launcher);
}

static void read_disks(json_object *volumes, struct pod_record *pod)
{
    size_t most = jlen(volumes) + pod->hot_disks.len;
    struct disk_use *disks =
        pod->hot_disks.len ? arena_alloc(&pod->meta.arena, most, sizeof(*disks)) : NULL;

    JSON_FOREACH(volume, volumes) {
        json_object *source = jget(volume, "persistentVolumeClaim");

        if (!source || !text_starts_with(jget_str(volume, "name"), DISK_VOLUME_PREFIX))
            continue;
        if (!disks)
            disks = arena_alloc(&pod->meta.arena, most, sizeof(*disks));
        disks[pod->disk_count++] = (struct disk_use){
            arena_strdup(&pod->meta.arena, text_or(jget_str(source, "claimName"), "")),
            !jget_bool(source, "readOnly")};
    }
    for (size_t i = 0; i < pod->hot_disks.len; i++) {
        const struct hot_disk *hot = &pod->hot_disks.items[i];

        disks[pod->disk_count++] = (struct disk_use){hot->claim_name, !hot->read_only, true};
    }
    pod->disks = disks;
}

static void read_sizes(json_object *json, struct pod_record *pod)
{
    json_object *annotations = jget(json, "metadata.annotations");

    pod->disk_sizes = disk_sizes_note_of(annotations, &pod->meta.arena);
    pod->guest_size = guest_size_note_of(annotations, &pod->meta.arena);
    if (pod->guest_size)
        pod->launcher_resources = launcher_resources_of(json, &pod->meta.arena);
}

/* An ID is "repository@digest" for a pulled image, and the digest of its configuration for a loaded
 * one. IDs of different forms say nothing about each other. */
static bool image_ids_differ(const char *a, const char *b)
{
    if (text_empty(a) || text_empty(b) || !strchr(a, '@') != !strchr(b, '@'))
        return false;
    return !text_equal(text_or(strchr(a, '@'), a), text_or(strchr(b, '@'), b));
}

static void compare_images(json_object *statuses, json_object *expected, struct pod_record *pod)
{
    JSON_FOREACH(container, statuses) {
        const char *name = text_or(jget_str(container, "name"), "");

        if (image_ids_differ(jget_str(container, "imageID"), jas_str(jmember(expected, name))))
            pod->other_image = arena_strdup(&pod->meta.arena, name);
    }
}

static void read_migration(json_object *json, struct pod_record *pod)
{
    json_object *annotations = jget(json, "metadata.annotations");
    CLEANUP(json)
    json_object *expected = json_from_text(jas_str(jmember(annotations, ANNOTATION_IMAGE_IDS)));

    pod->run_uid = arena_strdup(&pod->meta.arena, jas_str(jmember(annotations, ANNOTATION_RUN)));
    pod->migration_uid =
        arena_strdup(&pod->meta.arena, jas_str(jmember(annotations, ANNOTATION_MIGRATION)));
    compare_images(jget(json, "status.initContainerStatuses"), expected, pod);
    compare_images(jget(json, "status.containerStatuses"), expected, pod);
}

static void read_holder(json_object *json, struct pod_record *pod)
{
    struct arena *arena = &pod->meta.arena;
    const char *key = pod->meta.key;
    json_object *metadata = jget(json, "metadata");
    json_object *owning_pod = jfind(jget(metadata, "ownerReferences"), "kind", "Pod");
    json_object *affinity = jget(json, "spec.affinity");

    pod->name_prefix = arena_strndup(arena, key, (size_t)(strrchr(key, '-') - key));
    pod->inheritance = inheritance_of_holder(metadata, arena);
    pod->owning_pod_uid = arena_strdup(arena, jget_str(owning_pod, "uid"));
    pod->destination = arena_strdup(
        arena, jas_str(jmember(jget(metadata, "annotations"), ANNOTATION_DESTINATION)));
    pod->confinement = arena_strdup(
        arena, jas_str(jmember(jget(metadata, "annotations"), ANNOTATION_CONFINEMENT)));
    pod->ended_with_node = pod->ended && holder_ended_with_node(jget(json, "status"));
    pod->nominated_node = arena_strdup(arena, jget_str(json, "status.nominatedNodeName"));
    if (pod->gated && affinity)
        pod->affinity = arena_strdup(arena, json_text(affinity));
}

static void read_resource_claims(json_object *claims, json_object *annotations,
                                 struct pod_record *pod)
{
    if (jlen(claims) == 0)
        return;

    pod->resource_claims = arena_strdup(&pod->meta.arena, json_text(claims));
    JSON_FOREACH(claim, claims) {
        const char *name = jget_str(claim, "resourceClaimName");

        if (pod->name_prefix && text_starts_with(name, HOLDER_NAME_PREFIX))
            pod->resource_claim = arena_strdup(&pod->meta.arena, name);
        if (text_starts_with(jget_str(claim, "resourceClaimTemplateName"), HOLDER_NAME_PREFIX))
            pod->lacks_gpu_addresses = !jmember(annotations, ANNOTATION_GPU_ADDRESSES);
    }
}

bool pod_json_has_ended(json_object *json)
{
    const char *phase = jget_str(json, "status.phase");

    return text_equal(phase, "Succeeded") || text_equal(phase, "Failed");
}

bool pod_record_decode(json_object *json, struct kube_object *object)
{
    struct pod_record *pod = (struct pod_record *)object;
    json_object *spec = jget(json, "spec");
    json_object *status = jget(json, "status");

    pod->node = common_text(&object->arena, text_or(jget_str(spec, "nodeName"), NULL));
    pod->requests = resource_counts_from_pod_spec(spec, &object->arena);
    pod->ended = pod_json_has_ended(json);
    pod->admitted = jget(status, "startTime");
    pod->scheduled_at = object->created_at;
    timestamp_parse(
        jget_str(jfind(jget(status, "conditions"), "type", "PodScheduled"), "lastTransitionTime"),
        &pod->scheduled_at);
    read_gates(spec, pod);
    if (!is_named_like_davits(object->name))
        return pod->requests.len > 0;

    json_object *annotations = jget(json, "metadata.annotations");
    json_object *launcher = jfind(jget(status, "containerStatuses"), "name", LAUNCHER_CONTAINER);
    pod->spec_hash =
        arena_strdup(&object->arena, jas_str(jmember(annotations, ANNOTATION_SPEC_HASH)));
    pod->fixed_hash =
        arena_strdup(&object->arena, jas_str(jmember(annotations, ANNOTATION_FIXED_HASH)));
    pod->holds = arena_strdup(&object->arena, jas_str(jmember(annotations, ANNOTATION_HOLDS)));

    pod->group =
        common_text(&object->arena, jas_str(jmember(jget(json, "metadata.labels"), LABEL_GROUP)));
    if (text_starts_with(object->name, HOLDER_NAME_PREFIX))
        read_holder(json, pod);
    else
        pod->inheritance = inheritance_of_pod(jget(json, "metadata"), &object->arena);
    read_resource_claims(jget(spec, "resourceClaims"), annotations, pod);
    pod->default_device = limit_range_added_device(
        json, pod->name_prefix ? HOLDER_CONTAINER : LAUNCHER_CONTAINER, &object->arena);

    if (!pod->node)
        read_scheduling_wait(status, pod);
    read_container_wait(jget(status, "initContainerStatuses"), pod);
    read_container_wait(jget(status, "containerStatuses"), pod);
    pod->hot_disks =
        hot_disks_decode(jas_str(jmember(annotations, ANNOTATION_HOTPLUGGED)), &object->arena);
    read_disks(jget(spec, "volumes"), pod);
    read_sizes(json, pod);
    pod->images = pod_images_of(json, &object->arena);
    read_migration(json, pod);
    read_guest(json, launcher, pod);
    read_disruption(status, launcher, pod);
    read_outcome(status, launcher, pod);

    /* A disk pod has the launcher's container, but no guest and no console. */
    pod->is_disk_pod = text_starts_with(object->name, DISK_POD_NAME_PREFIX);
    if (pod->is_disk_pod) {
        pod->launcher_has_log = false;
        pod->guest_started = false;
        pod->shows_stall = false;
    }
    return true;
}

const char *pod_record_counted_on(const struct pod_record *pod)
{
    if (!pod || pod->ended || (pod->requests.len == 0 && !pod->resource_claims))
        return NULL;

    /* A gated holder waits in Davit's queue. Any other gated pod is not yet waiting for GPUs. */
    if (pod->gated && !pod->name_prefix)
        return NULL;
    if (pod->node)
        return pod->node;
    return pod->meta.deleting ? NULL : NO_NODE;
}

/* The resourceVersion also ties the patch to the other gates as they are. */
json_object *pod_record_ungate(const struct pod_record *pod)
{
    json_object *patch = kube_guarded_patch(&pod->meta);

    jset(jget(patch, "metadata"), "uid", jstr(pod->meta.uid));

    /* managedFields are two fifths of the pod, and the API server works them out again for each of
     * the kubelet's reports. This value clears them, and it then leaves them out. */
    if (pod->inheritance.has_list)
        jset(jget(patch, "metadata"), "managedFields", JARR(json_object_new_object()));
    jset(patch, "spec", JOBJ({"schedulingGates", json_from_text(text_or(pod->other_gates, "[]"))}));
    return patch;
}

struct pod_record *pod_record_ending(const struct pod_record *pod)
{
    struct pod_record *copy = (struct pod_record *)kube_object_new(NULL, sizeof(*copy));
    struct arena *arena = &copy->meta.arena;

    copy->meta.uid = arena_strdup(arena, pod->meta.uid);
    copy->meta.deleting = true;
    copy->node = arena_strdup(arena, pod->node);
    copy->spec_hash = arena_strdup(arena, pod->spec_hash);
    copy->ended = pod->ended;
    copy->guest_started = pod->guest_started;
    copy->stuck_on_image = pod->stuck_on_image;
    copy->disruption.reason = pod->disruption.reason;
    copy->disruption.message = arena_strdup(arena, pod->disruption.message);
    copy->outcome.reason = arena_strdup(arena, pod->outcome.reason);
    copy->outcome.message = arena_strdup(arena, pod->outcome.message);
    copy->outcome.booted = pod->outcome.booted;
    return copy;
}
