#include "launcher/snapshot/capture.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

static struct capture_decision take(enum capture_step step)
{
    return (struct capture_decision){.step = step};
}

/* Takes `step` for the first disk that has that set-up, if there is one. */
static struct capture_decision for_disk(const struct capture *capture, enum disk_setup setup,
                                        enum capture_step step)
{
    for (size_t i = 0; i < capture->request.disk_count; i++) {
        if (capture->setups[i] == setup)
            return (struct capture_decision){step, i};
    }
    return take(STEP_NOTHING);
}

static struct capture_decision either(struct capture_decision a, struct capture_decision b)
{
    return a.step ? a : b;
}

/* A freeze alone is not enough, since it passes over raw disks, ZFS and the TPM. */
static bool needs_standstill(const struct capture *capture)
{
    return capture->request.disk_count + capture->request.has_state > 1;
}

static bool has_outcome_of_freeze(const struct capture *capture)
{
    return capture->freeze == FROZEN_KEPT || capture->freeze == FROZEN_NOT;
}

enum capture_stage capture_stage(const struct capture *capture)
{
    if (capture->failure[0])
        return CAPTURE_FAILED;
    if (capture->request.holds && capture->is_released && has_outcome_of_freeze(capture))
        return CAPTURE_DONE;
    if (capture->request.holds)
        return capture->taken_at ? CAPTURE_TAKEN : CAPTURE_STARTING;

    if (!capture->taken_at || !has_outcome_of_freeze(capture))
        return CAPTURE_STARTING;
    if (!capture->is_to_send)
        return CAPTURE_TAKEN;
    return capture->sent_count == capture->part_count ? CAPTURE_DONE : CAPTURE_COPYING;
}

/* The thaw waits until the guest runs again, so that the agent can confirm the freeze. */
static struct capture_decision decide_release(const struct capture *capture,
                                              const struct supervisor_state *guest)
{
    bool is_settled = supervisor_knows_run_state(guest) && !guest->wanted.resumption;

    if (capture->stands_still)
        return take(STEP_END_STANDSTILL);
    if (capture->freeze == FROZEN_ASKED || (capture->freeze == FROZEN_NOW && is_settled))
        return take(STEP_THAW_GUEST);
    return take(STEP_NOTHING);
}

static struct capture_decision decide_preparation(const struct capture *capture)
{
    if (!capture->is_measured)
        return take(STEP_MEASURE_DISKS);
    return either(for_disk(capture, SETUP_SCRATCH, STEP_ADD_FILTER),
                  for_disk(capture, SETUP_NONE, STEP_MAKE_SCRATCH));
}

static struct capture_decision decide_instant(const struct capture *capture,
                                              const struct supervisor_state *guest)
{
    bool is_still =
        supervisor_knows_run_state(guest) && guest->observed.run_state == RUN_STATE_STOPPED;

    if (capture->freeze == FROZEN_NOT_ASKED)
        return take(STEP_FREEZE_GUEST);
    if (capture->freeze == FROZEN_ASKED)
        return take(STEP_NOTHING);
    if (needs_standstill(capture) && !capture->stands_still)
        return take(STEP_BEGIN_STANDSTILL);
    if (needs_standstill(capture) && !is_still)
        return take(STEP_NOTHING);
    if (capture->request.holds)
        return take(STEP_MARK_INSTANT);

    bool lacks_state = capture->request.has_state && !capture->has_saved_state;
    return either(for_disk(capture, SETUP_FILTER, STEP_ATTACH_FILTER),
                  take(lacks_state ? STEP_SAVE_STATE : STEP_MARK_INSTANT));
}

static struct capture_decision decide_sending(const struct capture *capture)
{
    if (!capture->has_server)
        return take(STEP_START_SERVER);
    return either(either(for_disk(capture, SETUP_VIEW, STEP_EXPORT_VIEW),
                         for_disk(capture, SETUP_ATTACHED, STEP_ADD_VIEW)),
                  (struct capture_decision){STEP_SEND_PART, capture->sent_count});
}

/* Every filter is detached before any is removed, so that no scratch file grows for longer. */
static struct capture_decision decide_cleaning(const struct capture *capture)
{
    bool is_thawing = capture->freeze == FROZEN_NOW || capture->freeze == FROZEN_RELEASED;

    if (capture->has_server)
        return take(STEP_STOP_SERVER);
    return either(either(for_disk(capture, SETUP_VIEW, STEP_REMOVE_VIEW),
                         for_disk(capture, SETUP_ATTACHED, STEP_DETACH_FILTER)),
                  either(for_disk(capture, SETUP_FILTER, STEP_REMOVE_FILTER),
                         take(is_thawing ? STEP_NOTHING : STEP_CLEAN_UP)));
}

struct capture_decision capture_next_step(const struct capture *capture,
                                          const struct supervisor_state *guest)
{
    enum capture_stage stage = capture_stage(capture);
    bool is_over = stage == CAPTURE_DONE || stage == CAPTURE_FAILED;
    bool needs_guest = capture->request.holds ? !capture->is_released : !capture->taken_at;

    if (capture->is_cleaned_up)
        return take(STEP_NOTHING);

    /* The guest is let go even while QEMU has yet to answer. */
    const struct capture_decision release = decide_release(capture, guest);
    if (release.step && (is_over || !needs_guest))
        return release;
    if (capture->is_busy)
        return take(STEP_NOTHING);

    if (is_over)
        return decide_cleaning(capture);
    if (stage == CAPTURE_COPYING)
        return decide_sending(capture);
    if (capture->taken_at || !needs_guest)
        return take(STEP_NOTHING);
    if (capture->request.holds)
        return decide_instant(capture, guest);
    return either(decide_preparation(capture), decide_instant(capture, guest));
}

static void note_server_stopped(struct capture *capture)
{
    capture->has_server = false;
    for (size_t i = 0; i < capture->request.disk_count; i++)
        capture->setups[i] = MIN(capture->setups[i], SETUP_VIEW);
}

void capture_note_step(struct capture *capture, struct capture_decision done)
{
    switch (done.step) {
    case STEP_NOTHING:
    case STEP_MARK_INSTANT:
        break;
    case STEP_MEASURE_DISKS:
        capture->is_measured = true;
        break;
    case STEP_MAKE_SCRATCH:
    case STEP_ADD_FILTER:
    case STEP_ATTACH_FILTER:
    case STEP_ADD_VIEW:
    case STEP_EXPORT_VIEW:
        capture->setups[done.index]++;
        break;
    case STEP_REMOVE_VIEW:
    case STEP_DETACH_FILTER:
    case STEP_REMOVE_FILTER:
        capture->setups[done.index]--;
        break;
    case STEP_FREEZE_GUEST:
        capture->freeze = FROZEN_ASKED;
        break;
    case STEP_THAW_GUEST:
        capture->freeze = FROZEN_RELEASED;
        break;
    case STEP_BEGIN_STANDSTILL:
    case STEP_END_STANDSTILL:
        capture->stands_still = done.step == STEP_BEGIN_STANDSTILL;
        break;
    case STEP_SAVE_STATE:
        capture->has_saved_state = true;
        break;
    case STEP_START_SERVER:
        capture->has_server = true;
        break;
    case STEP_STOP_SERVER:
        note_server_stopped(capture);
        break;
    case STEP_SEND_PART:
        capture->sent_count++;
        break;
    case STEP_CLEAN_UP:
        capture->is_cleaned_up = true;
        break;
    }
}

void capture_fail(struct capture *capture, const char *format, ...)
{
    enum capture_stage stage = capture_stage(capture);
    va_list values;

    if (stage == CAPTURE_DONE || stage == CAPTURE_FAILED)
        return;
    va_start(values, format);
    vsnprintf(capture->failure, sizeof(capture->failure), format, values);
    va_end(values);
    text_make_printable(capture->failure);
}

void capture_break_hold(struct capture *capture, const char *cause)
{
    if (capture->is_released)
        return;
    if (needs_standstill(capture) || !capture->taken_at) {
        capture_fail(capture, "%s", cause);
        return;
    }
    capture->is_released = true;
    if (!capture->why_not_frozen[0])
        text_format(capture->why_not_frozen, sizeof(capture->why_not_frozen), "%s", cause);
}

void capture_end(struct capture *capture)
{
    if (capture->request.holds && capture->taken_at)
        capture->is_released = true;
    else
        capture_fail(capture, "the snapshot was cancelled");
}

void capture_note_time(struct capture *capture, int64_t now)
{
    if (!capture->deadline || now < capture->deadline)
        return;

    CLEANUP(heap)
    char *too_slow =
        xasprintf("the storage took more than %d seconds", (int)capture->request.timeout_seconds);
    capture->deadline = 0;
    if (!capture->taken_at)
        capture_fail(capture, "QEMU did not get the disks ready in time");
    else if (capture->request.holds)
        capture_break_hold(capture, too_slow);
    else if (!capture->is_to_send)
        capture_fail(capture, "the controller did not go on with the snapshot in time");
}

struct capture_report capture_report(const struct capture *capture, int part_percent)
{
    int64_t total = 0;
    int64_t sent = 0;

    for (size_t i = 0; i < capture->part_count; i++) {
        int64_t size = capture->parts[i].size;

        total += size;
        if (i <= capture->sent_count)
            sent += i < capture->sent_count ? size : size / 100 * part_percent;
    }

    /* A hold that broke was thawed before the storage had finished, whatever the agent says. */
    return (struct capture_report){
        .stage = capture_stage(capture),
        .percent = total ? sent * 100 / total : 0,
        .taken_at = capture->taken_at,
        .was_frozen = capture->freeze == FROZEN_KEPT && !capture->why_not_frozen[0],
        .message = text_or(capture->failure, text_or(capture->why_not_frozen, NULL)),
        .parts = capture->parts,
        .part_count = capture->part_count,
    };
}
