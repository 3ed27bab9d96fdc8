#include "pod/vm_pod.h"

#include "api/group.h"
#include "base/text.h"
#include "kube/names.h"
#include "plan/layout.h"
#include "pod/parts.h"
#include "pod/placement.h"
#include "pod/resources.h"

#define TUN_PATH "/dev/net/tun"

enum {
    ROOT = 0,
    NAME_ROOM = 58,             /* With "vm-" and "-0", a name fits a hostname. */
    KILL_MARGIN_SECONDS = 15,   /* For the launcher to end QEMU and report. */
    STARTUP_PROBE_TRIES = 3600, /* Pinning terabytes of RAM takes many minutes. */
};

/* What the features add to. The pod consumes it all. */
struct pod_parts {
    json_object *volumes;
    json_object *mounts;
    json_object *capabilities;
    json_object *init_containers;
};

const char *vm_pod_name(const char *vm_name, struct arena *arena)
{
    return arena_printf(arena, VM_POD_NAME_PREFIX "%s-0", kube_fit_name(vm_name, NAME_ROOM, arena));
}

static json_object *mount(const char *name, const char *path)
{
    return JOBJ({"name", jstr(name)}, {"mountPath", jstr(path)});
}

static void add_volume(struct pod_parts *parts, const char *name, const char *path,
                       struct jpair source)
{
    jappend(parts->volumes, JOBJ({"name", jstr(name)}, source));
    jappend(parts->mounts, mount(name, path));
}

static void add_working_volumes(struct pod_parts *parts)
{
    json_object *field = JOBJ({"fieldPath", jstr("metadata.annotations['" ANNOTATION_PLAN "']")});
    json_object *plan_file = JOBJ({"path", jstr(PLAN_FILE_NAME)}, {"fieldRef", field});

    add_volume(parts, "plan", PLAN_DIR,
               (struct jpair){"downwardAPI", JOBJ({"items", JARR(plan_file)})});
    add_volume(parts, "shared", SHARED_DIR, (struct jpair){"emptyDir", json_object_new_object()});
    add_volume(parts, "scratch", SCRATCH_DIR, (struct jpair){"emptyDir", json_object_new_object()});
}

static json_object *shim_container(const char *name, const struct vm_image *source,
                                   json_object *command, json_object *capabilities)
{
    return JOBJ({"name", jstr(name)}, {"image", jstr(source->image)},
                {"imagePullPolicy", jstr(source->pull_policy)}, {"command", command},
                {"volumeMounts", JARR(mount("shared", SHARED_DIR))},
                {"resources", shim_resources()},
                {"securityContext", locked_down_context(ROOT, capabilities)});
}

/* Runs the shim inside the user's image, which needs no shell, and none of whose programs run. */
static void add_image_server(struct pod_parts *parts, const struct resolved_vm *resolved,
                             const char *name, const struct vm_image *source, const char *verb,
                             const char *socket)
{
    if (jlen(parts->init_containers) == 0) {
        const struct vm_image launcher = {.image = resolved->settings->launcher_image};
        json_object *install = JARR(jstr(SHIM_PATH), jstr("install"), jstr(SHARED_SHIM_PATH));
        jappend(parts->init_containers, shim_container("shim", &launcher, install, NULL));
    }

    /* The file may belong to anyone: KubeVirt's images give it to user 107 alone. */
    json_object *command = JARR(jstr(SHARED_SHIM_PATH), jstr(verb), jstr(socket));
    json_object *server = shim_container(name, source, command, JARR(jstr("DAC_OVERRIDE")));

    /* A sidecar: the image stays mounted until the launcher has ended. */
    jset(server, "restartPolicy", jstr("Always"));
    jappend(parts->init_containers, server);
}

static void add_images(struct pod_parts *parts, const struct resolved_vm *resolved,
                       struct arena *arena)
{
    const struct vm *vm = resolved->vm;

    if (vm->kernel)
        add_image_server(parts, resolved, "kernel", &vm->kernel->source, "serve-kernel",
                         KERNEL_SOCKET_PATH);

    for (size_t i = 0; i < vm->disk_count; i++) {
        const struct vm_image *source = vm_find_volume(vm, vm->disks[i].name)->container_disk;
        const char *name = arena_printf(arena, "disk-%s", vm->disks[i].name);

        if (source)
            add_image_server(parts, resolved, kube_fit_name(name, KUBE_LABEL_MAX, arena), source,
                             "serve-disk", arena_printf(arena, DISK_SOCKET_FORMAT, i));
    }
}

static void add_network(struct pod_parts *parts, const struct plan *plan)
{
    if (plan->interface_count == 0)
        return;

    json_object *device = JOBJ({"path", jstr(TUN_PATH)}, {"type", jstr("CharDevice")});
    add_volume(parts, "tun", TUN_PATH, (struct jpair){"hostPath", device});
    jappend(parts->capabilities, jstr("NET_ADMIN"));
    jappend(parts->capabilities, jstr("NET_BIND_SERVICE")); /* DHCP */
}

/* VFIO pins the guest's RAM, and a pod cannot raise RLIMIT_MEMLOCK. */
static void add_memory_locking(struct pod_parts *parts, const struct plan *plan)
{
    bool passes_through = plan->host_device_count > 0;

    for (size_t i = 0; i < plan->gpu_count; i++)
        passes_through |= !plan->gpus[i].emulated;
    if (passes_through)
        jappend(parts->capabilities, jstr("IPC_LOCK"));
}

static json_object *launcher_container(const struct pod_parts *parts,
                                       const struct resolved_vm *resolved)
{
    json_object *container = json_object_new_object();
    json_object *booted = JARR(jstr(SHIM_PATH), jstr("exists"), jstr(BOOTED_MARKER_PATH));

    jset(container, "name", jstr(LAUNCHER_CONTAINER));
    jset(container, "image", jstr(resolved->settings->launcher_image));
    /* No shell in between: dash drops the variables whose names have a hyphen. */
    jset(container, "command", JARR(jstr(LAUNCHER_PATH)));
    jset(container, "resources", launcher_resources(resolved));
    jset(container, "volumeMounts", parts->mounts);
    jset(container, "securityContext", locked_down_context(ROOT, parts->capabilities));
    jset(container, "startupProbe",
         JOBJ({"exec", JOBJ({"command", booted})}, {"periodSeconds", jint(1)},
              {"timeoutSeconds", jint(10)}, {"failureThreshold", jint(STARTUP_PROBE_TRIES)}));
    jset(container, "livenessProbe", json_from_text(resolved->vm->liveness_probe));
    jset(container, "readinessProbe", json_from_text(resolved->vm->readiness_probe));
    return container;
}

static json_object *pod_affinity(const struct resolved_vm *resolved)
{
    const struct vm *vm = resolved->vm;
    json_object *affinity = vm_affinity(vm);

    if (resolved->node)
        affinity_require_node(affinity, resolved->node);
    affinity_avoid_group(affinity, &vm->anti_affinity);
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

/* Leaves out what tools keep about the VM itself. On the pod, kubectl would print the VM's last
 * applied text, and a pruning tool would take the pod for a stray object of its own. */
static json_object *inherit(const char *text)
{
    static const char *const bookkeeping[] = {"kubectl.kubernetes.io/", "applyset.kubernetes.io/",
                                              "argocd.argoproj.io/", "meta.helm.sh/"};
    CLEANUP(json) json_object *source = json_from_text(text);
    json_object *kept = json_object_new_object();

    if (!json_object_is_type(source, json_type_object))
        return kept;

    json_object_object_foreach(source, key, value) {
        bool wanted = true;

        for (size_t i = 0; i < ARRAY_LEN(bookkeeping); i++)
            wanted &= !text_starts_with(key, bookkeeping[i]);
        if (wanted)
            jset(kept, key, json_object_get(value));
    }
    return kept;
}

static json_object *pod_labels(const struct vm *vm, struct arena *arena)
{
    json_object *labels = inherit(vm->labels);

    jset(labels, LABEL_VM, jstr(kube_fit_name(vm->meta->name, KUBE_LABEL_MAX, arena)));
    jset(labels, LABEL_GROUP, jstr(vm->anti_affinity.group));
    return labels;
}

static json_object *pod_annotations(const struct resolved_vm *resolved)
{
    CLEANUP(json) json_object *plan = plan_encode(&resolved->plan);
    json_object *annotations = inherit(resolved->vm->annotations);

    jset(annotations, "kubectl.kubernetes.io/default-container", jstr(LAUNCHER_CONTAINER));
    jset(annotations, ANNOTATION_PLAN, jstr(json_text(plan)));
    jset(annotations, ANNOTATION_SPEC_HASH, jstr(resolved->vm->spec_hash));
    jset(annotations, ANNOTATION_HOLDS, jstr(resolved->holds));
    return annotations;
}

json_object *vm_pod_build(const struct resolved_vm *resolved)
{
    CLEANUP(arena) struct arena arena = {0};
    const struct vm *vm = resolved->vm;
    json_object *spec = json_object_new_object();
    struct pod_parts parts = {json_object_new_array(), json_object_new_array(),
                              json_object_new_array(), json_object_new_array()};

    add_working_volumes(&parts);
    add_images(&parts, resolved, &arena);
    add_network(&parts, &resolved->plan);
    add_memory_locking(&parts, &resolved->plan);

    jset(spec, "schedulingGates", JARR(JOBJ({"name", jstr(SCHEDULING_GATE)})));
    jset(spec, "initContainers", jnonempty(parts.init_containers));
    jset(spec, "containers", JARR(launcher_container(&parts, resolved)));
    jset(spec, "volumes", parts.volumes);
    jset(spec, "terminationGracePeriodSeconds", jint(vm->grace_seconds + KILL_MARGIN_SECONDS));
    jset(spec, "priorityClassName", jstr(vm->priority_class));
    jset(spec, "schedulerName", jstr(vm->scheduler));
    jset(spec, "nodeSelector", json_from_text(vm->node_selector));
    jset(spec, "affinity", pod_affinity(resolved));
    jset(spec, "tolerations", pod_tolerations(resolved));

    return pod_new(vm_pod_name(vm->meta->name, &arena), &vm_resource, vm->meta,
                   pod_labels(vm, &arena), pod_annotations(resolved), spec);
}
