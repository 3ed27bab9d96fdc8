/* released/ has what a release stored. Every later build must read it, so never change those files;
 * add others beside them. */
#include "base/file.h"
#include "cluster/vm_record.h"
#include "controller/vm/decide.h"
#include "plan/control.h"
#include "pod/holder_pod.h"
#include "support.h"

static const char *read_released(const char *name)
{
    CLEANUP(heap) char *text = NULL;
    struct error err;

    if (file_read(arena_printf(&test_arena, TEST_DIR "/released/%s", name), 1 << 20, &text, NULL,
                  &err) < 0)
        ck_abort_msg("%s", error_text(&err));
    return arena_strdup(&test_arena, text);
}

/* In their order: a class, a claim, a VM that has run before, its pod, and the holder. */
static json_object *stored(size_t index)
{
    return json_object_array_get_idx(yaml_documents(read_released("objects.yaml")), index);
}

static const struct pod_record *pod_of(json_object *json)
{
    struct pod_record *pod = record_of(json, sizeof(*pod));

    ck_assert(pod_record_decode(json, &pod->meta));
    return pod;
}

TEST(a_running_vm_of_the_release_is_read_whole_and_left_alone)
{
    struct vm_record *vm = record_of(stored(2), sizeof(*vm));
    const struct vm_observed seen = {.vm = vm, .pod = pod_of(stored(3)), .now = INT32_MAX};

    vm_record_decode(stored(2), &vm->meta);
    struct vm_decision decision = vm_decide(&seen, &test_arena);
    ck_assert_int_eq(decision.action, VM_UPDATE_STATUS);

    json_object *status = keep(fields_encode(vm_status_fields, &decision.status));
    ck_assert_msg(json_object_equal(status, jget(stored(2), "status")), "%s", json_text(status));
}

TEST(a_claim_of_the_release_knows_its_holder_and_its_vm_can_start_again)
{
    json_object *documents = yaml_documents(read_released("objects.yaml"));
    const struct scene *scene = scene_resolve(documents, true);
    const struct gpu_claim *claim = scene->claims[0];

    ck_assert_pstr_eq(scene->obstacle.message, NULL);
    ck_assert_str_eq(scene->resolved.holds, pod_of(stored(3))->holds);
    ck_assert_str_eq(strchr(pod_of(stored(4))->name_prefix, '/') + 1,
                     holder_name_prefix(&claim->meta, &test_arena));
    ck_assert(json_object_equal(keep(fields_encode(gpu_claim_status_fields, &claim->status)),
                                jget(stored(1), "status")));
}

TEST(the_releases_plan_and_messages_lose_nothing)
{
    const char *text = read_released("plan.json");
    struct outcome outcome;
    struct plan plan = {0};
    struct error err;

    ck_assert_int_eq(plan_decode(text, strlen(text), &plan, &test_arena, &err), 0);
    ck_assert_ptr_null(keep(json_merge_diff(keep(json_from_text(text)), keep(plan_encode(&plan)))));

    ck_assert(outcome_decode(read_released("termination-message.json"), &outcome, &test_arena));
    ck_assert_str_eq(outcome.reason, "Terminated");
    ck_assert(outcome.booted);
    ck_assert(control_equal(control_decode(read_released("control.json")),
                            (struct control){true, true, 2}));
}
