/* The steps of a migration, the pod that receives its guest, and the condition Migratable. */
#include "api/group.h"
#include "cluster/migratable.h"
#include "controller/migration/decide.h"
#include "plan/layout.h"
#include "pod/target_pod.h"
#include "support.h"

/* The steps */

enum {
    NOW = 1000
};

#define RUNS .launcher_runs = true, .ip = "10.0.0.2", .node = "two"
#define ENDED(why, has_booted) .node = "two", .outcome = {why, "m", has_booted}
#define SENDING                                        \
    {                                                  \
        .phase = MIGRATION_RUNNING, .is_sending = true \
    }
#define ROLLING_BACK                                                             \
    {                                                                            \
        .phase = MIGRATION_RUNNING, .is_sending = true, .reason = "TargetFailed" \
    }
#define SENT                                        \
    {                                               \
        .phase = MIGRATION_SENT, .is_sending = true \
    }

/* The VM's pod is the target in the phases Sent and Succeeded, and otherwise the source. */
static const struct step_case {
    const char *name;
    struct migration_state state;
    struct pod_record target;
    struct pod_record source;
    struct migration_report report;
    bool is_cancelled;
    int64_t age;

    enum migration_action action;
    enum migration_phase phase; /* These three are of the new status. */
    const char *reason;
    const char *pod; /* Or the pod that is acted on. */
} step_cases[] = {
    {"a recorded target is ungated",
     {.phase = MIGRATION_SCHEDULING},
     {.has_own_gate = true},
     .action = MIGRATION_UNGATE_TARGET,
     .pod = "target"},
    {"a target that runs is asked to receive",
     {.phase = MIGRATION_SCHEDULED},
     {RUNS},
     .action = MIGRATION_ASK_TO_RECEIVE,
     .pod = "target"},
    {"a failed request backs off",
     {.phase = MIGRATION_SCHEDULED},
     {RUNS},
     .report.ask_again_at = NOW + 1,
     .action = MIGRATION_WAIT},
    {"a slow target times out",
     {.phase = MIGRATION_SCHEDULED},
     {.node = "two"},
     .age = 60,
     .action = MIGRATION_UPDATE_STATUS,
     MIGRATION_FAILED,
     "MigrationTimedOut",
     "source"},
    {"a wait for a limit has no timeout",
     {.phase = MIGRATION_TARGET_READY},
     {RUNS},
     .age = 900,
     .action = MIGRATION_UPDATE_STATUS,
     MIGRATION_RUNNING,
     NULL,
     "source"},
    {"a lesser CPU means another node",
     {.phase = MIGRATION_SCHEDULED},
     {ENDED("CPUIncompatible", false)},
     .action = MIGRATION_UPDATE_STATUS,
     MIGRATION_SCHEDULING,
     NULL,
     "source"},
    {"another image means another node",
     {.phase = MIGRATION_SCHEDULED},
     {RUNS, .other_image = "disk-root"},
     .action = MIGRATION_UPDATE_STATUS,
     MIGRATION_SCHEDULING,
     NULL,
     "source"},
    {"only so many nodes are tried",
     {.phase = MIGRATION_SCHEDULED, .refused_node_count = MIGRATION_MAX_REFUSED_NODES},
     {ENDED("CPUIncompatible", false)},
     .action = MIGRATION_UPDATE_STATUS,
     MIGRATION_FAILED,
     "TargetUnsuitable",
     "source"},
    {"a new leader watches the source",
     SENDING,
     {RUNS},
     .action = MIGRATION_ASK_TO_SEND,
     .pod = "source"},
    {"a new leader fetches the ticket again",
     SENDING,
     {RUNS},
     .report.lacks_ticket = true,
     .action = MIGRATION_ASK_TO_RECEIVE,
     .pod = "target"},
    {"a pause reaches the target",
     SENDING,
     {RUNS},
     {.control.paused = true},
     .action = MIGRATION_COPY_CONTROL,
     .pod = "target"},
    {"the winner is recorded before it is resumed",
     SENDING,
     {RUNS},
     .report.stage = SEND_SENT,
     .action = MIGRATION_UPDATE_STATUS,
     MIGRATION_SENT,
     NULL,
     "target"},
    {"a cancellation is recorded before the source is resumed",
     SENDING,
     {RUNS},
     .report.stage = SEND_SENT,
     .is_cancelled = true,
     .action = MIGRATION_UPDATE_STATUS,
     MIGRATION_RUNNING,
     "MigrationCancelled",
     "source"},
    {"a source that is rolled back may have run since it sent",
     ROLLING_BACK,
     {RUNS},
     {.meta.deleting = true},
     .report.stage = SEND_SENT,
     .action = MIGRATION_SETTLE,
     .pod = "source"},
    {"a source that died after sending outranks a cancellation",
     ROLLING_BACK,
     {RUNS},
     {ENDED("Migrated", true)},
     .is_cancelled = true,
     .action = MIGRATION_UPDATE_STATUS,
     MIGRATION_SENT,
     NULL,
     "target"},
    {"a source that died before sending has no successor",
     SENDING,
     {RUNS},
     {ENDED("LauncherKilled", true)},
     .action = MIGRATION_UPDATE_STATUS,
     MIGRATION_RUNNING,
     "VMNotRunning",
     "source"},
    {"a source that is being deleted may still say that it has sent",
     SENDING,
     {RUNS},
     {.meta.deleting = true},
     .action = MIGRATION_ASK_TO_SEND,
     .pod = "source"},
    {"a dying target cannot win",
     SENDING,
     {RUNS, .meta.deleting = true},
     .report.stage = SEND_SENT,
     .action = MIGRATION_UPDATE_STATUS,
     MIGRATION_RUNNING,
     "TargetFailed",
     "source"},
    {"Failed comes once the source runs again",
     ROLLING_BACK,
     {RUNS},
     .report.settled = WINNER_SOURCE,
     .action = MIGRATION_UPDATE_STATUS,
     MIGRATION_FAILED,
     "TargetFailed",
     "source"},
    {"the winner is resumed, cancelled or not",
     SENT,
     {RUNS},
     .is_cancelled = true,
     .action = MIGRATION_SETTLE,
     .pod = "target"},
    {"the source goes once the target has the guest",
     SENT,
     {RUNS},
     .report.settled = WINNER_TARGET,
     .action = MIGRATION_DELETE_POD,
     .pod = "source"},
    {"a target that never ran the guest gives it back",
     SENT,
     {ENDED("LauncherKilled", false)},
     .action = MIGRATION_UPDATE_STATUS,
     MIGRATION_RUNNING,
     "TargetFailed",
     "source"},
    {"a target that ran the guest does not",
     SENT,
     {ENDED("LauncherKilled", true)},
     .action = MIGRATION_UPDATE_STATUS,
     MIGRATION_FAILED,
     "TargetFailed",
     "target"},
    {"a target that left no word does not",
     SENT,
     {ENDED("LauncherFailed", false)},
     .action = MIGRATION_UPDATE_STATUS,
     MIGRATION_FAILED,
     "TargetFailed",
     "target"},
    {"a source that never heard is told even after the failure",
     {.phase = MIGRATION_FAILED, .is_sending = true, .reason = "NodeNotReady"},
     {RUNS, .meta.deleting = true},
     .action = MIGRATION_SETTLE,
     .pod = "source"},
};

TABLE_TEST(a_migration_takes_its_next_step, step_cases)
{
    struct step_case c = step_cases[_i];
    bool has_moved = c.state.phase == MIGRATION_SENT || c.state.phase == MIGRATION_SUCCEEDED;
    const struct pod_settings settings = {.migration_start_ms = 60000, .migration_send_ms = 60000};
    const struct vm_migration migration = {0};
    const struct vm_record vm = {
        .status = {.pod_uid = has_moved ? "target" : "source", .migration = &c.state}};

    c.source.meta.uid = c.state.source_pod_uid = "source";
    c.target.meta.uid = c.state.target_pod_uid = "target";
    c.state.phase_since = NOW - c.age;

    const struct migration_observed seen = {
        .vm = &vm,
        .state = &c.state,
        .migration = c.is_cancelled ? NULL : &migration,
        .report = c.report,
        .settings = &settings,
        .now = NOW,
        .source = &c.source,
        .target = &c.target,
        .loser = has_moved ? &c.source : &c.target,
    };
    const struct migration_decision decision = migration_decide(&seen, &test_arena);
    const struct migration_state *after = decision.status.migration;

    ck_assert_msg(decision.action == c.action, "%s: the action is %d", c.name, decision.action);
    if (c.action == MIGRATION_UPDATE_STATUS)
        ck_assert_msg(after->phase == c.phase && text_equal(after->reason, c.reason) &&
                          text_equal(decision.status.pod_uid, c.pod),
                      "%s: %s, %s, in the %s", c.name, migration_phase_names[after->phase],
                      text_or(after->reason, "no reason"), decision.status.pod_uid);
    else if (c.pod)
        ck_assert_msg(text_equal(decision.pod->meta.uid, c.pod), "%s: the other pod", c.name);
}

/* The target pod */

#define SOURCE_POD                                                                          \
    "metadata:\n"                                                                           \
    "  labels: {davit.dev/vm: a, davit.dev/anti-affinity-group: g, stranger: x}\n"          \
    "  annotations: {davit.dev/plan: '{\"later\":1,\"resumes\":\"x\"}', cni/address: x}\n"  \
    "spec:\n"                                                                               \
    "  nodeName: one\n"                                                                     \
    "  initContainers:\n"                                                                   \
    "  - {name: disk-root, image: 'disk:1', command: [" SHARED_SHIM_PATH "]}\n"             \
    "  - {name: kernel, image: 'host:5000/kernel', command: [" SHARED_SHIM_PATH "]}\n"      \
    "  containers:\n"                                                                       \
    "  - {name: launcher, image: 'host:5000/launcher:old', command: [" LAUNCHER_PATH "],\n" \
    "     volumeMounts: [{name: own}]}\n"                                                   \
    "  - {name: proxy, image: mesh, volumeMounts: [{name: injected}]}\n"                    \
    "  volumes: [{name: own}, {name: injected}]\n"                                          \
    "status:\n"                                                                             \
    "  initContainerStatuses:\n"                                                            \
    "  - {name: disk-root, imageID: 'host:5000/library/disk@sha256:d'}\n"                   \
    "  - {name: kernel, imageID: 'sha256:k'}\n"                                             \
    "  containerStatuses: [{name: launcher, imageID: 'host:5000/launcher@sha256:l'}]\n"

static int build_target(const char *node_selector, json_object **ret, struct error *err)
{
    static const char *const refused[] = {"two"};
    const struct kube_object meta = {.namespace = "ns", .name = "a", .uid = "a"};
    const struct vm vm = {.meta = &meta,
                          .labels = "{\"app\":\"web\"}",
                          .node_selector = "{\"pool\":\"fast\"}",
                          .anti_affinity = {"edited", ANTI_AFFINITY_REQUIRED, "zone"}};
    const struct migration_state state = {.uid = "m",
                                          .source_pod_name = "vm-a-0",
                                          .source_pod_uid = "first",
                                          .source_node = "one",
                                          .refused_nodes = refused,
                                          .refused_node_count = 1};
    const struct target_pod_spec spec = {yaml(SOURCE_POD), &vm,           &vm_resource,
                                         &state,           node_selector, "{}"};

    return target_pod_build(&spec, ret, err);
}

static const char *image_of(json_object *pod, const char *list, const char *name)
{
    return jget_str(jfind(jget(pod, list), "name", name), "image");
}

TEST(a_target_has_the_sources_machine_and_nothing_of_its_place)
{
    json_object *pod = NULL;
    struct error err;

    ck_assert_int_eq(build_target("{\"rack\":\"r\"}", &pod, &err), 0);
    keep(pod);

    json_object *annotations = jget(pod, "metadata.annotations");
    ck_assert_str_eq(jget_str(pod, "metadata.name"), "vm-a-1");
    ck_assert_str_eq(jas_str(jmember(annotations, ANNOTATION_RUN)), "first");
    assert_json(yaml(jas_str(jmember(annotations, ANNOTATION_PLAN))),
                "{later: 1, incoming: {id: m, machine: {}}}");
    ck_assert(!jmember(annotations, "cni/address") && !jget(pod, "metadata.labels.stranger"));
    ck_assert(jget(pod, "metadata.labels.app") && !jget(pod, "spec.nodeName"));

    ck_assert_str_eq(image_of(pod, "spec.containers", "launcher"), "host:5000/launcher@sha256:l");
    ck_assert_str_eq(image_of(pod, "spec.initContainers", "disk-root"), "disk@sha256:d");
    assert_json(yaml(jas_str(jmember(annotations, ANNOTATION_IMAGE_IDS))), "{kernel: 'sha256:k'}");
    ck_assert_int_eq(jlen(jget(pod, "spec.containers")), 1);
    assert_json(jget(pod, "spec.volumes"), "[{name: own}]");

    const char *affinity = json_text(jget(pod, "spec.affinity"));
    assert_json(jget(pod, "spec.nodeSelector"), "{pool: fast, rack: r}");
    assert_contains(affinity, "\"NotIn\",\"values\":[\"one\"]");
    assert_contains(affinity, "\"NotIn\",\"values\":[\"two\"]");
    assert_contains(affinity, "\"NotIn\",\"values\":[\"a\"]");
}

TEST(a_migration_cannot_overrule_the_vms_node_selector)
{
    json_object *pod = NULL;
    struct error err;

    ck_assert_int_lt(build_target("{\"pool\":\"slow\"}", &pod, &err), 0);
    assert_contains(error_text(&err), "pool=slow");
}

/* Migratable */

#define ON_POD(binding) \
    "{instance: {interfaces: [{name: n" binding "}]}, networks: [{name: n, pod: {}}]}"
#define PINNED(key, values) \
    "[{matchExpressions: [{key: " key ", operator: In, values: [" values "]}]}]"

static const struct migratable_case {
    const char *spec;
    const char *access_modes; /* Of a disk's claim, or NULL for no disk. */
    struct disk_use use;
    const char *volume_terms;
    enum reason want;
} migratable_cases[] = {
    {ON_POD(", masquerade: {}")},
    {ON_POD(", user: {}")},
    {ON_POD(""), .want = REASON_INTERFACE_NOT_MIGRATABLE},
    {"{instance: {interfaces: [{name: n}]}, networks: [{name: n, multus: {networkName: m}}]}"},
    {"{instance: {interfaces: [{name: n, sriov: {}}]}}", .want = REASON_INTERFACE_NOT_MIGRATABLE},
    {"{instance: {gpus: [{name: g}]}}", .want = REASON_GPU_NOT_MIGRATABLE},
    {"{instance: {gpus: [{name: g, onMigration: Replug}]}}"},
    {"{instance: {gpus: [{name: g, onMigration: Replug}, {name: h, onMigration: Block}]}}",
     .want = REASON_GPU_NOT_MIGRATABLE},
    {"{instance: {gpus: [{name: g}], hostDevices: [{name: d}], fileSystems: [{name: f}]}}",
     .want = REASON_FILE_SYSTEM_NOT_MIGRATABLE},
    {"{instance: {hostDevices: [{name: d}]}}", .want = REASON_DEVICE_NOT_MIGRATABLE},
    {"{instance: {fileSystems: [{name: f}]}}", .want = REASON_FILE_SYSTEM_NOT_MIGRATABLE},
    {"{}", "ReadWriteMany", {"c", true}},
    {"{}", "ReadWriteOnce", {"c", false}, .want = REASON_VOLUME_NOT_MIGRATABLE},
    {"{}", "ReadWriteOnce", {"c", true, .is_hotplugged = true}},
    {"{}", "ReadOnlyMany", {"c", false}},
    {"{}", "ReadOnlyMany", {"c", true}, .want = REASON_VOLUME_NOT_MIGRATABLE},
    {"{}", "ReadWriteMany", {"c", true}, PINNED("topology.kubernetes.io/zone", "z")},
    {"{}", "ReadWriteMany", {"c", true}, PINNED("kubernetes.io/hostname", "one, two")},
    {"{}",
     "ReadWriteMany",
     {"c", true},
     PINNED("kubernetes.io/hostname", "one"),
     REASON_VOLUME_NOT_MIGRATABLE},
};

static void add(struct kube_cache *cache, const char *text)
{
    kube_cache_apply_event(cache, "ADDED", yaml(text));
}

TABLE_TEST(migratable_names_what_ties_a_guest_to_its_node, migratable_cases)
{
    const struct migratable_case *c = &migratable_cases[_i];
    struct kube_caches *caches = kube_caches_new();
    struct cluster *cluster = cluster_new(caches, &(struct pod_settings){.gpu_enabled = true});
    const struct vm_record vm = {.migration_blocker =
                                     vm_spec_migration_blocker(yaml(c->spec), &test_arena)};
    struct pod_record pod = {.meta.namespace = "ns",
                             .has_channel = true,
                             .disks = &c->use,
                             .disk_count = c->access_modes ? 1 : 0};

    add(cluster->related[RELATED_VOLUME_CLAIM],
        arena_printf(&test_arena,
                     "{metadata: {namespace: ns, name: c, resourceVersion: '1'},"
                     " spec: {volumeName: v, accessModes: [%s]}}",
                     text_or(c->access_modes, "")));
    add(cluster->related[RELATED_VOLUME],
        arena_printf(&test_arena,
                     "{metadata: {name: v, resourceVersion: '1'},"
                     " spec: {nodeAffinity: {required: {nodeSelectorTerms: %s}}}}",
                     text_or(c->volume_terms, "null")));
    ck_assert_int_eq(vm_migration_obstacle(cluster, &vm, &pod, &test_arena).reason, c->want);

    pod.has_channel = false;
    ck_assert_int_eq(vm_migration_obstacle(cluster, &vm, &pod, &test_arena).reason,
                     REASON_LAUNCHER_OUTDATED);
    cluster_free(cluster);
    kube_caches_free(caches);
}
