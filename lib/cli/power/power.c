#include <unistd.h>

#include "api/vm_status.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/common/guest_access.h"
#include "cli/power/power_plan.h"

/* The kubelet looks at a pod's annotations about once a minute if it has missed a change. */
#define LAUNCHER_PATIENCE_MS (3 * MINUTE_MS)

enum {
    FIRST_PAUSE_US = 200 * 1000,
    LONGEST_PAUSE_US = 2000 * 1000,
};

static const char *const verb_names[][2] = {
    {"start", "started"}, {"stop", "stopped"},   {"restart", "restarted"},
    {"pause", "paused"},  {"resume", "resumed"}, {"reset", "reset"},
};

struct watch {
    enum power_verb verb;
    struct vm_handle vm;
    json_object *before;
    char *last_news;
    int64_t deadline_ms; /* 0 for none. */
    unsigned pause_us;
};

static void watch_cleanup(struct watch *watch)
{
    vm_handle_cleanup(&watch->vm);
    json_object_put(watch->before);
    free(watch->last_news);
}

static char *describe_state(const struct vm_handle *vm)
{
    enum reason reason = condition_reason(vm->json, VM_CONDITION_READY);
    bool is_preparing = (reason == REASON_STARTING || reason == REASON_PREPARING) &&
                        jget(vm->json, "status.vmPodName");
    char *progress = is_preparing ? launcher_last_message(vm, "progress") : NULL;

    if (progress)
        return progress;
    if (jget_int(vm->json, "status.observedGeneration") == 0)
        return xstrdup("Waiting for the controller to see it.");

    char *state = xasprintf("%s. %s", condition_text(vm->json, VM_CONDITION_READY, "reason"),
                            condition_text(vm->json, VM_CONDITION_READY, "message"));
    text_make_printable(state);
    return state;
}

static void tell_news(struct watch *watch)
{
    char *news = describe_state(&watch->vm);

    if (watch->last_news && !text_equal(news, watch->last_news)) {
        fprintf(stderr, "%s: %s\n", watch->vm.name, news);
        watch->pause_us = FIRST_PAUSE_US;
    }
    free(watch->last_news);
    watch->last_news = news;
}

static int take_breath(struct watch *watch, struct error *err)
{
    if (watch->deadline_ms && clock_monotonic_ms() >= watch->deadline_ms)
        return error_set(err, -ETIMEDOUT, "gave up waiting for %s to %s; the request stands. %s",
                         watch->vm.name, verb_names[watch->verb][0], text_or(watch->last_news, ""));
    usleep(watch->pause_us);
    watch->pause_us = MIN(watch->pause_us * 5 / 4, LONGEST_PAUSE_US);
    return 0;
}

static int await_status(struct watch *watch, struct error *err)
{
    enum power_progress progress;

    /* The state that it was in is news only if that is what it is waiting for. */
    if (text_has_word("Pending Scheduling Scheduled",
                      text_or(jget_str(watch->before, "status.phase"), "-")))
        watch->last_news = xstrdup("");

    while ((progress = power_progress_of(watch->verb, watch->before, watch->vm.json)) ==
           POWER_UNDER_WAY) {
        tell_news(watch);
        if (take_breath(watch, err) < 0 || vm_handle_refresh(&watch->vm, err) < 0)
            return error_code(err);
    }
    if (progress == POWER_DONE)
        return 0;
    return error_set(err, -EIO, "%s did not %s. %s", watch->vm.name, verb_names[watch->verb][0],
                     condition_text(watch->vm.json, VM_CONDITION_READY, "message"));
}

/* The status only says that the launcher has been asked. */
static int await_launcher(struct watch *watch, struct error *err)
{
    if (!watch->deadline_ms)
        watch->deadline_ms = clock_monotonic_ms() + LAUNCHER_PATIENCE_MS;

    do {
        CLEANUP(buffer) struct buffer output = {0};

        if (guest_read(&watch->vm, "state", &output, err) < 0) {
            fprintf(stderr, "%s: the guest has been asked, but cannot be checked: %s\n",
                    watch->vm.name, error_text(err));
            return 0;
        }

        CLEANUP(json) json_object *state = json_from_text(buffer_text(&output));
        if (jget_bool(state, "running") != jget_bool(watch->vm.json, "status.paused") &&
            jget_int(state, "resets") >= jget_int(watch->vm.json, "status.resetCount"))
            return 0;
    } while (take_breath(watch, err) == 0);
    return error_code(err);
}

static int carry_out(struct watch *watch, struct power_plan plan, struct error *err)
{
    struct vm_handle *vm = &watch->vm;

    if (plan.run_policy) {
        if (vm_handle_patch(vm, false, JOBJ({"spec", JOBJ({"runPolicy", jstr(plan.run_policy)})}),
                            err) < 0)
            return error_code(err);
        fprintf(stderr, "%s: the run policy is now %s\n", vm->name, plan.run_policy);
    }
    if (plan.action &&
        vm_handle_patch(vm, true, JOBJ({"status", JOBJ({"powerAction", jstr(plan.action)})}), err) <
            0)
        return error_code(err);

    if (!vm->arguments->wait)
        return 0;
    if (await_status(watch, err) < 0)
        return error_code(err);
    return watch->verb >= VERB_PAUSE ? await_launcher(watch, err) : 0;
}

static int run(enum power_verb verb, const struct arguments *arguments, struct error *err)
{
    CLEANUP(watch) struct watch watch = {.verb = verb, .pause_us = FIRST_PAUSE_US};

    if (vm_handle_open(&watch.vm, arguments, arguments->words.items[1], err) < 0)
        return error_code(err);
    watch.before = json_object_get(watch.vm.json);
    watch.deadline_ms = arguments->timeout_ms ? clock_monotonic_ms() + arguments->timeout_ms : 0;

    struct power_plan plan = power_plan_for(verb, arguments->force, watch.before);
    if (plan.refusal)
        return error_set(err, -EINVAL, "cannot %s %s: %s", verb_names[verb][0], watch.vm.name,
                         plan.refusal);
    if (!plan.done_already && carry_out(&watch, plan, err) < 0)
        return error_code(err);

    if (arguments->output != OUTPUT_DEFAULT)
        print_object(watch.vm.json, arguments->output);
    else if (plan.done_already || arguments->wait)
        printf("virtualmachine/%s %s\n", watch.vm.name,
               text_or(plan.done_already, verb_names[verb][1]));
    else
        printf("virtualmachine/%s was asked to %s\n", watch.vm.name, verb_names[verb][0]);
    return 0;
}

#define POWER_COMMAND(name, verb)                                  \
    int name(const struct arguments *arguments, struct error *err) \
    {                                                              \
        return run(verb, arguments, err);                          \
    }

POWER_COMMAND(command_start, VERB_START)
POWER_COMMAND(command_stop, VERB_STOP)
POWER_COMMAND(command_restart, VERB_RESTART)
POWER_COMMAND(command_pause, VERB_PAUSE)
POWER_COMMAND(command_resume, VERB_RESUME)
POWER_COMMAND(command_reset, VERB_RESET)
