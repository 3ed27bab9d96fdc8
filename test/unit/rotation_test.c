#include "kube/rotation.h"
#include "support.h"

enum {
    START = 1767323045,
    LIFETIME = 3000
};

static const char *const names[] = {"a.example.svc", NULL};

static struct rotation_step step(struct rotation_state state, int age, bool published)
{
    const struct rotation_input input = {state, names, LIFETIME, START + age, published};

    return rotation_decide(&input, &test_arena);
}

static struct rotation_state first_state(void)
{
    struct rotation_step first = step((struct rotation_state){0}, 0, false);

    ck_assert(first.changed);
    ck_assert_int_eq(certificate_expiry(&first.state.current, names), START + LIFETIME);
    return first.state;
}

TEST(a_successor_is_trusted_before_it_serves)
{
    struct rotation_state first = first_state();

    ck_assert_int_eq(step(first, 1, true).look_again_at, START + 2000);
    struct rotation_state second = step(first, 2000, true).state;
    ck_assert_str_eq(second.current.certificate, first.current.certificate);
    assert_contains(second.bundle, first.current.authority);
    assert_contains(second.bundle, second.next.authority);

    ck_assert_int_eq(step(second, 2001, true).look_again_at, START + 2300);
    ck_assert(!step(second, 2300, false).changed);
    struct rotation_state third = step(second, 2300, true).state;
    ck_assert_str_eq(third.current.certificate, second.next.certificate);
    ck_assert_ptr_null(third.next.key);
    ck_assert_str_eq(third.bundle, second.bundle);

    ck_assert_ptr_null(strstr(step(third, 4000, true).state.bundle, first.current.authority));
}

TEST(a_late_successor_takes_over_before_the_expiry)
{
    struct rotation_state late = step(first_state(), 2800, true).state;

    ck_assert_int_eq(step(late, 2801, true).look_again_at, START + 2850);
}

TEST(what_cannot_serve_is_replaced_at_once)
{
    static const char *const other_names[] = {"b.example.svc", NULL};
    struct rotation_state good = first_state();
    struct rotation_state states[] = {good, good, good, good};

    states[0].current.key = first_state().current.key;
    states[1].current.certificate = "garbage";
    states[2].bundle = NULL;
    states[3].current = certificate_issue(other_names, START, LIFETIME, &test_arena);
    states[3].bundle = states[3].current.authority;

    for (size_t i = 0; i < ARRAY_LEN(states); i++) {
        struct rotation_state next = step(states[i], 1, true).state;
        ck_assert_int_eq(certificate_expiry(&next.current, names), START + 1 + LIFETIME);
    }
    ck_assert_str_ne(step(good, LIFETIME, true).state.current.key, good.current.key);
}

TEST(a_shorter_lifetime_takes_effect)
{
    struct rotation_input input = {first_state(), names, LIFETIME / 10, START, true};

    ck_assert_ptr_nonnull(rotation_decide(&input, &test_arena).state.next.key);
}
