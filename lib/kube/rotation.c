#include "kube/rotation.h"

#include <string.h>

static bool is_trusted(const struct rotation_state *state, const struct issued_certificate *issued)
{
    return state->bundle && strstr(state->bundle, issued->authority);
}

/* The certificate's remaining seconds; 0 if it cannot be used. */
static int64_t life_left(const struct rotation_input *input,
                         const struct issued_certificate *issued)
{
    int64_t left = certificate_expiry(issued, input->names) - input->now;

    return left > 0 && is_trusted(&input->state, issued) ? left : 0;
}

static struct rotation_step change(struct issued_certificate current,
                                   struct issued_certificate next, const char *bundle)
{
    return (struct rotation_step){.changed = true, .state = {current, next, bundle}};
}

static struct rotation_step keep_until(const struct rotation_input *input, int64_t seconds)
{
    return (struct rotation_step){.state = input->state,
                                  .look_again_at = input->now + MAX(seconds, 1)};
}

struct rotation_step rotation_decide(const struct rotation_input *input, struct arena *arena)
{
    static const struct issued_certificate none;
    const struct rotation_state *state = &input->state;
    const int64_t lifetime = input->lifetime;
    const int64_t overlap = lifetime / 10;
    int64_t current_left = life_left(input, &state->current);
    int64_t next_left = life_left(input, &state->next);

    /* A certificate that outlasts a new one was issued under a longer lifetime setting. */
    bool has_next = next_left > 0 && next_left <= lifetime + overlap;
    bool is_due = current_left <= lifetime / 3 || current_left > lifetime + overlap;

    /* With no valid certificate there is no trust to preserve, so one is put in use at once. */
    if (current_left == 0) {
        struct issued_certificate fresh =
            has_next ? state->next : certificate_issue(input->names, input->now, lifetime, arena);
        return change(fresh, none, fresh.authority);
    }

    if (!has_next && is_due) {
        struct issued_certificate next =
            certificate_issue(input->names, input->now, lifetime, arena);
        return change(state->current, next,
                      arena_printf(arena, "%s%s", state->current.authority, next.authority));
    }
    if (!has_next)
        return keep_until(input, current_left - lifetime / 3);

    /* The old authority stays in the bundle: another replica may still serve its certificate. */
    int64_t wait = MIN(next_left - (lifetime - overlap), current_left - overlap / 2);
    if (wait <= 0 && input->bundle_published)
        return change(state->next, none, state->bundle);
    return keep_until(input, wait > 0 ? wait : current_left);
}
