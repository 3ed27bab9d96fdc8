#include "cluster/slots.h"
#include "support.h"

static const struct {
    const char *name;
    int64_t gpus;
    struct gpu_demand bound;
    struct gpu_demand unbound;
    int64_t slots;
    int64_t held;
    int64_t free;
} nodes[] = {
    {"idle", 4, {0}, {0}, 4, 0, 4},
    {"one used and one held", 4, {.gpus = 1, .slots = 2}, {0}, 4, 1, 2},
    {"a pod older than the class", 4, {.gpus = 1, .uncovered = 1}, {0}, 3, 0, 3},
    {"such a pod still pending", 4, {0}, {.gpus = 3, .uncovered = 3}, 1, 0, 4},
    {"waiting pods with slots", 4, {0}, {.gpus = 3, .slots = 3}, 4, 0, 4},
    {"the plugin is down", 0, {.gpus = 1, .slots = 2}, {0}, 2, 1, 0},
    {"more old pods than GPUs", 1, {0}, {.gpus = 9, .uncovered = 9}, 0, 0, 1},
};

TABLE_TEST(slots_follow_the_gpus, nodes)
{
    struct gpu_class_status status = {0};

    gpu_class_count_node(&status, nodes[_i].gpus, nodes[_i].bound);
    ck_assert_int_eq(slots_to_offer(nodes[_i].gpus, 4, nodes[_i].bound, nodes[_i].unbound),
                     nodes[_i].slots);
    ck_assert_int_eq(status.held, nodes[_i].held);
    ck_assert_int_eq(status.free, nodes[_i].free);
}

TEST(only_an_admitted_pod_raises_the_slots)
{
    const struct gpu_demand none = {0};

    ck_assert_int_eq(
        slots_to_offer(1, 1, (struct gpu_demand){.slots = 2, .admitted_slots = 1}, none), 1);
    ck_assert_int_eq(
        slots_to_offer(0, 0, (struct gpu_demand){.slots = 2, .admitted_slots = 2}, none), 2);
}

TEST(a_holder_on_its_way_out_keeps_no_slot)
{
    const struct gpu_demand bound = {.slots = 2, .unsettled_slots = 1};

    ck_assert_int_eq(slots_to_offer(0, 2, bound, (struct gpu_demand){0}), 1);
}

TEST(a_shortage_falls_on_idle_and_new_holds)
{
    struct hold holds[] = {{"new", 1, HOLD_IDLE, 30},
                           {"large", 3, HOLD_IDLE, 20},
                           {"landed", 1, HOLD_UNSETTLED, 0},
                           {"old", 1, HOLD_IDLE, 10},
                           {"starting", 1, HOLD_STARTING, 40}};

    ck_assert(!hold_is_surplus("starting", holds, 5, 1));
    ck_assert(hold_is_surplus("old", holds, 5, 1));
    ck_assert(!hold_is_surplus("old", holds, 5, 2));
    ck_assert(hold_is_surplus("new", holds, 5, 2));
    ck_assert(hold_is_surplus("large", holds, 5, 3));
    ck_assert(!hold_is_surplus("new", holds, 5, 3));
    ck_assert(hold_is_surplus("landed", holds, 5, 3));
}

#define ASKS(count) "resources: {requests: {cpu: 1, a.com/gpu: " #count "}}"

static const struct {
    const char *spec;
    int64_t count;
} pods[] = {
    {"containers: [{" ASKS(1) "}, {" ASKS(2) "}]", 3},
    {"initContainers: [{" ASKS(4) "}], containers: [{" ASKS(1) "}]", 4},
    {"initContainers: [{restartPolicy: Always, " ASKS(1) "}], containers: [{" ASKS(1) "}]", 2},
    {"initContainers: [{restartPolicy: Always, " ASKS(1) "}, {" ASKS(2) "}]", 3},
    {"containers: [{" ASKS(8Ei) "}, {" ASKS(8Ei) "}]", INT32_MAX},
};

TABLE_TEST(pods_are_counted_as_the_scheduler_does, pods)
{
    json_object *spec = yaml(arena_printf(&test_arena, "{%s}", pods[_i].spec));
    struct resource_counts counts = resource_counts_from_pod_spec(spec, &test_arena);

    ck_assert_uint_eq(counts.len, 1);
    ck_assert_int_eq(resource_counts_get(counts, "a.com/gpu"), pods[_i].count);
}
