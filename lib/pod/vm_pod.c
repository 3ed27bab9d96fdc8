#include "pod/vm_pod.h"

#include <string.h>

#include "api/group.h"
#include "base/names.h"
#include "base/text.h"
#include "plan/layout.h"
#include "plan/startup_probe.h"
#include "pod/health_probe.h"
#include "pod/inheritance.h"
#include "pod/parts.h"
#include "pod/resource_claims.h"
#include "pod/resumption.h"
#include "pod/size_notes.h"
#include "pod/vm_pod_parts.h"
#include "resolve/guest_plan.h"
#include "resolve/placement.h"
#include "resolve/resources.h"

#define ANNOTATION_NETWORKS "k8s.v1.cni.cncf.io/networks"
#define ANNOTATION_NETWORK_STATUS "k8s.v1.cni.cncf.io/network-status"
#define ANNOTATION_USERSPACE_CONFIG "userspace/configuration-data"

enum {
    ROOT = 0,
    NAME_ROOM = 58,            /* Leaves room in 63 characters for "vm-" and "-0". */
    KILL_MARGIN_SECONDS = 15,  /* Time for the launcher to end QEMU and report. */
    PROBE_MARGIN_SECONDS = 10, /* Time for a busy node to start a probe. */
    STARTUP_SECONDS = 86400,   /* Filling a large disk can take hours. */
};

const char *vm_pod_name(const char *vm_name, struct arena *arena)
{
    return arena_printf(arena, VM_POD_NAME_PREFIX "%s-0", kube_fit_name(vm_name, NAME_ROOM, arena));
}

const char *vm_pod_other_name(const char *pod_name, struct arena *arena)
{
    char *other = arena_strdup(arena, pod_name);
    char *last = &other[strlen(other) - 1];

    *last = *last == '0' ? '1' : '0';
    return other;
}

/* What the launcher needs in order to open its disks. */
struct disk_needs {
    bool root;         /* To open a device node, or to keep the owners of a rootfs's files. */
    bool others_files; /* To read files that belong to any user. */
    bool fs_group;     /* To write a mounted volume when it is not root. */
};

static struct disk_needs disk_needs(const struct plan *plan)
{
    bool has_state = plan->state_claim;
    struct disk_needs needs = {.others_files = has_state, .fs_group = has_state};

    for (size_t i = 0; i < plan->disk_count; i++) {
        const struct plan_disk *disk = &plan->disks[i];

        switch (plan_disk_overlays_claim(disk) ? disk->base : disk->source) {
        case SOURCE_ROOTFS:
        case SOURCE_VOLUME_BLOCK:
            needs.root = true;
            needs.others_files = true;
            break;
        case SOURCE_VOLUME_FILE:
            needs.others_files = true;
            needs.fs_group = true;
            break;
        case SOURCE_IMAGE:
        case SOURCE_CLOUD_INIT:
        case SOURCE_FOLDER:
        case SOURCE_EMPTY:
            break;
        }
    }
    return needs;
}

/* The pod runs without root only if it needs no device node, since those belong to root, and only
 * if its author has asked for that by choosing the `user` binding. */
static bool can_do_without_root(const struct plan *plan)
{
    return plan_has_binding(plan, BINDING_USER) && plan->emulation && !plan_uses_tap(plan) &&
           !plan_has_binding(plan, BINDING_VHOST_USER) && !plan_passes_through(plan) &&
           plan->file_system_count == 0 && !disk_needs(plan).root;
}

static void add_working_volumes(struct pod_parts *parts)
{
    const struct plan *plan = &parts->resolved->plan;
    json_object *files = JARR(annotation_file(PLAN_FILE_NAME, ANNOTATION_PLAN),
                              annotation_file(CONTROL_FILE_NAME, ANNOTATION_CONTROL),
                              field_file(POD_UID_FILE_NAME, "metadata.uid"));

    if (plan_has_binding(plan, BINDING_VHOST_USER))
        jappend(files, annotation_file(USERSPACE_CONFIG_FILE_NAME, ANNOTATION_USERSPACE_CONFIG));
    if ((plan->host_device_count > 0 && plan->host_devices[0].link) ||
        plan_has_binding(plan, BINDING_VDPA))
        jappend(files, annotation_file(NETWORK_STATUS_FILE_NAME, ANNOTATION_NETWORK_STATUS));
    if (plan_awaits_addresses(plan))
        jappend(files, annotation_file(GPU_ADDRESSES_FILE_NAME, ANNOTATION_GPU_ADDRESSES));
    pod_add_volume(parts, "plan", PLAN_DIR, (struct jpair){"downwardAPI", JOBJ({"items", files})});
    pod_add_volume(parts, "shared", SHARED_DIR,
                   (struct jpair){"emptyDir", json_object_new_object()});
    pod_add_volume(parts, "scratch", SCRATCH_DIR,
                   (struct jpair){"emptyDir", json_object_new_object()});
}

static void add_capabilities(struct pod_parts *parts)
{
    const struct plan *plan = &parts->resolved->plan;

    if (plan_uses_tap(plan)) {
        jappend(parts->capabilities, jstr("NET_ADMIN"));
        jappend(parts->capabilities, jstr("NET_BIND_SERVICE")); /* DHCP */
    }
    if (disk_needs(plan).others_files && parts->user == ROOT)
        jappend(parts->capabilities, jstr("DAC_OVERRIDE"));

    /* VFIO pins the guest's RAM, and a pod cannot raise RLIMIT_MEMLOCK. */
    if (plan_passes_through(plan))
        jappend(parts->capabilities, jstr("IPC_LOCK"));

    /* Runtimes allow mbind(), which puts memory near the GPUs, only with this. */
    if (plan_passes_through(plan) && plan->dedicated_cpus)
        jappend(parts->capabilities, jstr("SYS_NICE"));
}

static json_object *pod_security_context(const struct pod_parts *parts)
{
    const struct plan *plan = &parts->resolved->plan;
    json_object *context = json_object_new_object();

    if (plan_has_binding(plan, BINDING_USER))
        jset(context, "sysctls",
             JARR(JOBJ({"name", jstr("net.ipv4.ip_unprivileged_port_start")},
                       {"value", jstr("0")})));
    if (parts->user != ROOT && disk_needs(plan).fs_group) {
        jset(context, "fsGroup", jint(parts->user));
        jset(context, "fsGroupChangePolicy", jstr("OnRootMismatch"));
    }
    return context;
}

static json_object *launcher_container(const struct pod_parts *parts)
{
    const struct resolved_vm *resolved = parts->resolved;
    const char *readiness = resolved->vm->readiness_probe;
    json_object *container = json_object_new_object();
    json_object *booted = JARR(jstr(SHIM_PATH), jstr("exists"), jstr(BOOTED_MARKER_PATH));

    jset(container, "name", jstr(LAUNCHER_CONTAINER));
    jset(container, "image", jstr(resolved->settings->launcher_image));
    /* The launcher runs without a shell, because dash drops the environment variables that have a
     * hyphen in their name, as those of some GPUs do. */
    jset(container, "command", JARR(jstr(LAUNCHER_PATH)));
    jset(container, "resources", launcher_resources(resolved));
    jset(container, "volumeMounts", parts->mounts);
    jset(container, "volumeDevices", jnonempty(parts->devices));
    jset(container, "securityContext", locked_down_context(parts->user, parts->capabilities));
    jset(container, "startupProbe",
         JOBJ({"exec", JOBJ({"command", booted})}, {"periodSeconds", jint(1)},
              {"timeoutSeconds", jint(STARTUP_PROBE_WAIT_SECONDS + PROBE_MARGIN_SECONDS)},
              {"failureThreshold", jint(STARTUP_SECONDS / STARTUP_PROBE_WAIT_SECONDS)}));
    jset(container, "livenessProbe", json_from_text(resolved->vm->liveness_probe));
    jset(container, "readinessProbe", readiness ? json_from_text(readiness) : health_probe_new());
    return container;
}

static json_object *pod_affinity(const struct resolved_vm *resolved)
{
    const struct vm *vm = resolved->vm;
    json_object *affinity = vm_affinity(vm);
    CLEANUP(arena) struct arena arena = {0};

    if (resolved->node)
        affinity_require_node(affinity, resolved->node);
    affinity_avoid_group(affinity, &vm->anti_affinity,
                         kube_fit_name(vm->meta->name, KUBE_LABEL_MAX, &arena));
    return affinity;
}

static json_object *pod_tolerations(const struct resolved_vm *resolved)
{
    json_object *tolerations = tolerations_new();

    tolerations_add(tolerations, resolved->vm->tolerations);
    for (size_t i = 0; i < resolved->vm->gpu_count; i++) {
        const struct gpu_order *order = &resolved->orders[i];

        tolerations_add(tolerations, order->class ? order->class->tolerations : NULL);
        tolerations_add(tolerations, order->claim ? order->claim->tolerations : NULL);
    }
    return tolerations;
}

static const char *pod_priority_class(const struct resolved_vm *resolved)
{
    const char *name = text_or(resolved->vm->priority_class, NULL);

    for (size_t i = 0; !name && i < resolved->vm->gpu_count; i++) {
        if (resolved->orders[i].class)
            name = resolved->orders[i].class->priority_class;
    }
    return name;
}

json_object *vm_pod_inherited_metadata(const struct vm *vm)
{
    CLEANUP(json)
    json_object *metadata = JOBJ({"labels", json_from_text(vm->labels)},
                                 {"annotations", json_from_text(vm->annotations)});

    return inheritance_for_new_pod(metadata);
}

static json_object *pod_labels(const struct resolved_vm *resolved, json_object *inherited,
                               struct arena *arena)
{
    const struct vm *vm = resolved->vm;
    const char *name = kube_fit_name(vm->meta->name, KUBE_LABEL_MAX, arena);
    json_object *labels = json_object_get(jget(inherited, "labels"));

    jset(labels, LABEL_VM, jstr(name));
    jset(labels, LABEL_VIRTINK_VM, resolved->settings->serves_virtink ? jstr(name) : NULL);
    jset(labels, LABEL_GROUP, jstr(vm->anti_affinity.group));
    return labels;
}

/* The value of the annotation that tells Multus which networks to attach; NULL if there are
 * none. Each link asks for the guest's MAC, since a network may drop frames from any other. */
static json_object *attachments(const struct vm *vm, struct arena *arena)
{
    CLEANUP(json) json_object *list = json_object_new_array();

    for (size_t i = 0; i < vm->interface_count; i++) {
        const struct vm_interface *interface = &vm->interfaces[i];
        const struct vm_multus *multus = vm_interface_multus(vm, interface);

        if (!multus)
            continue;

        struct attachment_name name = vm_attachment_name(vm->meta->namespace, multus, arena);
        jappend(list, JOBJ({"name", jstr(name.name)}, {"namespace", jstr(name.namespace)},
                           {"interface", jstr(guest_link(vm, interface, arena))},
                           {"mac", jstr(guest_mac(vm, interface, arena))}));
    }
    return jlen(list) > 0 ? jstr(json_text(list)) : NULL;
}

static json_object *pod_annotations(const struct resolved_vm *resolved, json_object *inherited,
                                    struct arena *arena)
{
    CLEANUP(json) json_object *plan = plan_encode(&resolved->plan);
    json_object *annotations = json_object_get(jget(inherited, "annotations"));

    jset(annotations, "kubectl.kubernetes.io/default-container", jstr(LAUNCHER_CONTAINER));
    jset(annotations, ANNOTATION_PLAN, jstr(json_text(plan)));
    jset(annotations, ANNOTATION_SPEC_HASH, jstr(resolved->vm->spec_hash));
    if (!text_equal(resolved->vm->fixed_hash, resolved->vm->spec_hash))
        jset(annotations, ANNOTATION_FIXED_HASH, jstr(resolved->vm->fixed_hash));
    jset(annotations, ANNOTATION_HOTPLUGGED,
         jstr(hot_disks_encode(resolved->plan.hot_disks, arena)));
    jset(annotations, ANNOTATION_HOLDS, jstr(resolved->holds));
    jset(annotations, ANNOTATION_NETWORKS, attachments(resolved->vm, arena));
    size_notes_add(resolved, annotations);
    return annotations;
}

/* A pod in a subdomain gets a DNS record only if it has a host name. */
static const char *pod_hostname(const struct vm *vm)
{
    bool uses_vm_name = vm->options.subdomain && kube_is_dns_label(vm->meta->name);

    return text_or(vm->options.hostname, uses_vm_name ? vm->meta->name : NULL);
}

json_object *vm_pod_build(const struct resolved_vm *resolved)
{
    const struct vm *vm = resolved->vm;
    json_object *spec = json_object_new_object();
    struct pod_parts parts = {
        .resolved = resolved,
        .user = can_do_without_root(&resolved->plan) ? USER_DISK_OWNER : ROOT,
        .volumes = json_object_new_array(),
        .mounts = json_object_new_array(),
        .devices = json_object_new_array(),
        .capabilities = json_object_new_array(),
        .init_containers = json_object_new_array(),
    };

    add_working_volumes(&parts);
    pod_add_storage(&parts);
    pod_add_vhost_user_folders(&parts);
    if (vm->readiness_probe)
        pod_add_health_sidecar(&parts);
    add_capabilities(&parts);

    jset(spec, "schedulingGates", JARR(JOBJ({"name", jstr(SCHEDULING_GATE)})));
    jset(spec, "initContainers", jnonempty(parts.init_containers));
    jset(spec, "containers", JARR(launcher_container(&parts)));
    jset(spec, "volumes", parts.volumes);
    vm_pod_add_resource_claims(spec, resolved);
    jset(spec, "terminationGracePeriodSeconds", jint(vm->grace_seconds + KILL_MARGIN_SECONDS));
    jset(spec, "hostname", jstr(pod_hostname(vm)));
    jset(spec, "subdomain", jstr(vm->options.subdomain));
    jset(spec, "priorityClassName", jstr(pod_priority_class(resolved)));
    jset(spec, "schedulerName", jstr(vm->scheduler));
    jset(spec, "nodeSelector", json_from_text(vm->node_selector));
    jset(spec, "affinity", pod_affinity(resolved));
    jset(spec, "tolerations", pod_tolerations(resolved));
    jset(spec, "topologySpreadConstraints", json_from_text(vm->topology_spread));
    jset(spec, "imagePullSecrets", json_from_text(vm->image_pull_secrets));
    jset(spec, "dnsPolicy", jstr(vm->dns_policy));
    jset(spec, "dnsConfig", json_from_text(vm->dns_config));
    jset(spec, "restartPolicy", jstr("Never"));
    jset(spec, "securityContext", pod_security_context(&parts));
    resumption_adapt_pod(resolved->suspension, spec);

    CLEANUP(arena) struct arena arena = parts.arena;
    CLEANUP(json) json_object *inherited = vm_pod_inherited_metadata(vm);
    json_object *annotations = pod_annotations(resolved, inherited, &arena);
    pod_adapt_to_kube_ovn(&resolved->plan, annotations, spec);
    return pod_new(vm_pod_name(vm->meta->name, &arena),
                   resolved->settings->serves_virtink ? &virtink_vm_resource : &vm_resource,
                   vm->meta, pod_labels(resolved, inherited, &arena), annotations, spec);
}
