#include "controller/queue/round.h"
#include "support.h"

#define KVM "davit.dev/kvm: 9"
#define NODE(spec, allocatable) \
    "{spec: {" spec "}, status: {allocatable: {cpu: 8, memory: 16Gi, " allocatable "}}}"
#define GOOD NODE("", "a.com/gpu: 4, " KVM)
#define SMALL NODE("", "a.com/gpu: 1, " KVM)
#define NO_KVM NODE("", "a.com/gpu: 1")
#define BROKEN_KVM NODE("", "a.com/gpu: 1, davit.dev/kvm: 0")
#define CORDONED NODE("unschedulable: true", "a.com/gpu: 1, " KVM)
#define REBOOTED NODE("", "a.com/gpu: 0, davit.dev/kvm: 0")
#define FOUR(node) node ", " node ", " node ", " node

#define CLAIMED "gpus: [{name: a, claimName: c}]"
#define ON(node) "nodeSelector: {name: " node "}"
#define WAITS \
    "phase: Pending, conditions: [{type: Ready, status: 'False', reason: WaitingForClaim}]"
#define VM(spec, instance, status) \
    "{spec: {instance: {" instance "}, " spec "}, status: {" status "}}"
#define STOPPED_VM(spec) VM(spec, CLAIMED, "")
#define WAITING_VM(spec) VM(spec, CLAIMED, WAITS)
#define WITH_CLAIM(name) "gpus: [{name: a, claimName: c}, {name: b, claimName: " name "}]"

/* The nodes are n0, n1 and so on, and the turn is that of the claim "c". Pack prefers small nodes.
 */
static const struct steering_case {
    const char *name;
    const char *nodes;
    const char *vms;
    const char *phase;
    struct turn turn;
} cases[] = {
    {"equal nodes confine nothing", GOOD ", " SMALL, STOPPED_VM(""), "Pending", {TURN_GO, "n1"}},
    {"any VM needs KVM",
     GOOD ", " NO_KVM,
     "",
     "Pending",
     {TURN_GO, "n0", .confinement = "only n0"}},
    {"that works",
     GOOD ", " BROKEN_KVM ", " GOOD,
     STOPPED_VM(""),
     "Pending",
     {TURN_GO, "n0", .confinement = "not n1"}},
    {"many are not listed",
     GOOD ", " GOOD ", " NO_KVM ", " FOUR(FOUR(NO_KVM)),
     "",
     "Pending",
     {TURN_GO, "n0", .confinement = "only n0"}},
    {"a claim waits for its VM's node",
     GOOD ", " CORDONED,
     STOPPED_VM(ON("n1")),
     "Lost",
     {TURN_STAND_BY, "n1", .confinement = "only n1"}},
    {"also while its plugins are away",
     GOOD ", " REBOOTED,
     STOPPED_VM(ON("n1")),
     "Lost",
     {TURN_STAND_BY, "n1", .confinement = "only n1"}},
    {"a VM that fits nowhere confines nothing",
     GOOD ", " SMALL,
     STOPPED_VM(ON("none")),
     "Pending",
     {TURN_GO, "n1"}},
    {"nor does KVM that works nowhere", BROKEN_KVM, STOPPED_VM(""), "Pending", {TURN_GO, "n0"}},
    {"nor do its other claims",
     SMALL ", " CORDONED ", " NODE("unschedulable: true", "a.com/gpu: 4, " KVM),
     VM("", WITH_CLAIM("released"), ""),
     "Pending",
     {TURN_GO, "n0"}},
    {"one of several VMs is enough",
     GOOD ", " CORDONED,
     STOPPED_VM(ON("n1")) ", " STOPPED_VM(""),
     "Pending",
     {TURN_GO, "n0"}},
    {"but a waiting VM comes first",
     GOOD ", " CORDONED,
     WAITING_VM(ON("n1")) ", " STOPPED_VM(""),
     "Pending",
     {TURN_STAND_BY, "n1", .confinement = "only n1"}},

    {"a waiting VM wants a released claim", GOOD, WAITING_VM(""), "Released", {TURN_WANTED}},
    {"also for a node that is cordoned", CORDONED, WAITING_VM(""), "Released", {TURN_WANTED}},
    {"or a pool that is scaled to zero", NODE("", KVM), WAITING_VM(""), "Released", {TURN_WANTED}},
    {"a stopped one does not", GOOD, STOPPED_VM(""), "Released", {TURN_NONE}},
    {"nor one with another obstacle",
     GOOD,
     VM("", CLAIMED, "phase: Pending"),
     "Released",
     {TURN_NONE}},
    {"nor one whose other claim waits",
     GOOD,
     VM("", WITH_CLAIM("queued"), WAITS),
     "Released",
     {TURN_NONE}},
    {"nor one that no node suits", GOOD, WAITING_VM(ON("none")), "Released", {TURN_NO_NODE}},
    {"for its size",
     GOOD,
     VM("", CLAIMED ", memory: {size: 1Ti}", WAITS),
     "Released",
     {TURN_NO_NODE}},
    {"or its claims together",
     SMALL,
     VM("", WITH_CLAIM("released"), WAITS),
     "Released",
     {TURN_NO_NODE}},
    {"or its devices", BROKEN_KVM, WAITING_VM(""), "Released", {TURN_NO_NODE}},
    {"but it keeps no other VM waiting",
     GOOD,
     WAITING_VM(ON("none")) ", " WAITING_VM("") ", " WAITING_VM(ON("nil")),
     "Released",
     {TURN_WANTED}},
};

static void put(struct kube_cache *cache, const char *namespace, const char *name,
                json_object *object)
{
    json_object *labels = JOBJ({"name", jstr(name)}, {"kubernetes.io/arch", jstr("amd64")});

    jset(object, "metadata",
         JOBJ({"namespace", jstr(namespace)}, {"name", jstr(name)}, {"uid", jstr(name)},
              {"resourceVersion", jstr("1")}, {"labels", labels}));
    kube_cache_apply_event(cache, "ADDED", object);
}

static void put_all(struct kube_cache *cache, const char *namespace, const char *prefix,
                    const char *objects)
{
    int number = 0;

    JSON_FOREACH(object, yaml(arena_printf(&test_arena, "[%s]", objects)))
        put(cache, namespace, arena_printf(&test_arena, "%s%d", prefix, number++), object);
}

TABLE_TEST(a_claim_goes_only_where_its_vm_can_run, cases)
{
    const struct steering_case *c = &cases[_i];
    const struct pod_settings settings = {.gpu_enabled = true, .cpu_ratio_milli = 10000};
    struct kube_caches *caches = kube_caches_new();
    struct cluster *cluster = cluster_new(caches, &settings);
    struct matcher *matcher = matcher_new(cluster);
    int64_t steps = INT32_MAX;

    put(cluster->classes, NULL, "k", yaml("spec: {resourceName: a.com/gpu}"));
    put_all(cluster->nodes, NULL, "n", c->nodes);
    put_all(cluster->vms, "ns", "v", c->vms);
    put(cluster->claims, "ns", "queued", yaml("spec: {className: k, count: 9}"));
    put(cluster->claims, "ns", "released",
        yaml("{spec: {className: k}, status: {phase: Released}}"));
    put(cluster->claims, "ns", "c",
        yaml(arena_printf(&test_arena, "{spec: {className: k}, status: {phase: %s}}", c->phase)));

    CLEANUP(shortlist) struct shortlist shortlist = {0};
    struct queue_round *round = queue_round_new(cluster, matcher, &shortlist, false, 1);
    ck_assert(queue_round_advance(round, &steps));
    queue_round_free(round);

    const struct turn_record *record = kube_cache_get(cluster->turns, "ns/c");
    struct turn turn = record ? record->turn : (struct turn){0};
    ck_assert_msg(turn.kind == c->turn.kind && text_equal(turn.node, c->turn.node) &&
                      text_equal(turn.confinement, c->turn.confinement),
                  "%s: %d, %s, %s", c->name, turn.kind, text_or(turn.node, "-"),
                  text_or(turn.confinement, "-"));
    matcher_free(matcher);
    kube_caches_free(caches);
    cluster_free(cluster);
}
