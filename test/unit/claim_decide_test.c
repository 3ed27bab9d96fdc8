#include "controller/claim_decide.h"
#include "support.h"

#define FINALIZER "finalizers: [davit.dev/hold]"
#define DELETING FINALIZER ", deletionTimestamp: '2026-01-01T00:00:00Z'"
#define BOUND                                                          \
    "phase: Bound, nodeName: node1, boundAt: '2026-01-01T00:00:00Z', " \
    "conditions: [{type: Bound, status: 'True'}]"
#define LOST "phase: Lost, boundAt: '2026-01-01T00:00:00Z'"
#define ATTACHED BOUND ", attachedTo: {name: vm, uid: v1, podUID: p1}"

enum holder {
    NONE,
    WAITING,
    OUTDATED,
    PLACED,
    UNSHARED,
    ELSEWHERE,
    ENDED,
    JUST_ENDED,
    LEAVING,
    FOREIGN
};

enum {
    NOW = 1000
};

static const struct claim_case {
    const char *name;
    const char *metadata;
    const char *status;
    enum holder holder;
    enum attached_pod_state pod;
    enum claim_action action;
    enum claim_phase phase; /* For CLAIM_UPDATE_STATUS, as is `holds`. */
    bool holds;
} cases[] = {
    {"the finalizer comes first", "", "", NONE, 0, CLAIM_ADD_FINALIZER, 0, false},
    {"then the holder", FINALIZER, "", NONE, 0, CLAIM_CREATE_HOLDER, 0, false},
    {"which waits", FINALIZER, "", WAITING, 0, CLAIM_UPDATE_STATUS, CLAIM_PENDING, false},
    {"and lands", FINALIZER, "", PLACED, 0, CLAIM_UPDATE_STATUS, CLAIM_BOUND, true},
    {"an edit reaches a waiting holder", FINALIZER, "", OUTDATED, 0, CLAIM_DELETE_HOLDER, 0, false},
    {"another's pod is no hold", FINALIZER, "", FOREIGN, 0, CLAIM_UPDATE_STATUS, CLAIM_PENDING,
     false},
    {"a loss is told first", FINALIZER, BOUND, NONE, 0, CLAIM_UPDATE_STATUS, CLAIM_LOST, false},
    {"an eviction is a loss", FINALIZER, BOUND, LEAVING, 0, CLAIM_UPDATE_STATUS, CLAIM_LOST, false},
    {"an ended holder is replaced", FINALIZER, LOST, ENDED, 0, CLAIM_DELETE_HOLDER, 0, false},
    {"but not in a tight loop", FINALIZER, LOST, JUST_ENDED, 0, CLAIM_UPDATE_STATUS, CLAIM_LOST,
     false},
    {"a guest keeps the claim", FINALIZER, ATTACHED, PLACED, ATTACHED_POD_ALIVE,
     CLAIM_UPDATE_STATUS, CLAIM_ATTACHED, true},
    {"and shares its holder", FINALIZER, ATTACHED, UNSHARED, ATTACHED_POD_ALIVE, CLAIM_SHARE_HOLDER,
     0, false},
    {"on its own node", FINALIZER, ATTACHED, ELSEWHERE, ATTACHED_POD_ALIVE, CLAIM_UPDATE_STATUS,
     CLAIM_ATTACHED, false},
    {"the cache cannot detach", FINALIZER, ATTACHED, PLACED, ATTACHED_POD_SEEMS_OVER,
     CLAIM_CONFIRM_POD_OVER, 0, false},
    {"a live read can", FINALIZER, ATTACHED, PLACED, ATTACHED_POD_OVER, CLAIM_UPDATE_STATUS,
     CLAIM_BOUND, true},
    {"an idle hold is released", FINALIZER, BOUND ", idleSince: '1970-01-01T00:00:01Z'", PLACED, 0,
     CLAIM_UPDATE_STATUS, CLAIM_RELEASED, false},
    {"and then its holder ends", FINALIZER, "phase: Released", PLACED, 0, CLAIM_DELETE_HOLDER, 0,
     false},
    {"for good", FINALIZER, "phase: Released", NONE, 0, CLAIM_UPDATE_STATUS, CLAIM_RELEASED, false},
    {"deletion waits for the guest", DELETING, ATTACHED, PLACED, ATTACHED_POD_ALIVE,
     CLAIM_UPDATE_STATUS, CLAIM_ATTACHED, true},
    {"then ends the holder", DELETING, BOUND, PLACED, 0, CLAIM_DELETE_HOLDER, 0, false},
    {"and does not wait for it", DELETING, BOUND, LEAVING, 0, CLAIM_REMOVE_FINALIZER, 0, false},
};

static const struct pod_record *holder_of(enum holder kind)
{
    static const struct amount slot = {"gpuclass.davit.dev/k", 1};
    struct pod_record *pod = ARENA_NEW(&test_arena, struct pod_record);

    pod->meta.name = "davit-hold-c";
    pod->requests = (struct amounts){&slot, kind == FOREIGN ? 0 : 1};
    pod->owning_pod_uid = kind == UNSHARED ? NULL : "p1";
    pod->meta.deleting = kind == LEAVING;
    pod->meta.created_at = kind == JUST_ENDED ? NOW : 0;
    pod->spec_hash = kind == OUTDATED ? "old" : "current";
    pod->ended = kind == ENDED || kind == JUST_ENDED;
    if (kind >= PLACED)
        pod->node = kind == ELSEWHERE ? "node2" : "node1";
    return kind == NONE ? NULL : pod;
}

TABLE_TEST(claim_takes_the_next_step, cases)
{
    const struct claim_case *c = &cases[_i];
    json_object *json = yaml(arena_printf(
        &test_arena, "{metadata: {name: c, uid: c1, %s}, spec: {className: k}, status: {%s}}",
        c->metadata, c->status));
    struct gpu_claim *claim = record_of(json, sizeof(*claim));
    const struct claim_observed seen = {
        .claim = claim,
        .holder = holder_of(c->holder),
        .attached_pod = c->pod,
        .placement = "current",
        .class_max_idle = 500,
        .now = NOW,
    };

    gpu_claim_decode(json, claim);
    struct claim_decision decision = claim_decide(&seen, &test_arena);

    ck_assert_msg(decision.action == c->action, "%s: action %d", c->name, decision.action);
    ck_assert_int_eq(decision.status.phase, c->phase);
    ck_assert_int_eq(gpu_claim_holds(&(struct gpu_claim){.status = decision.status}), c->holds);
}
