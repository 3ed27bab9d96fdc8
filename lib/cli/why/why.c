#include "api/group.h"
#include "base/names.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/common/guest_access.h"
#include "cli/why/cures.h"

struct inquiry {
    struct vm_handle vm;
    struct arena arena;
    json_object *chain;
    json_object *cause; /* One of the chain's links. */
};

static void inquiry_cleanup(struct inquiry *inquiry)
{
    vm_handle_cleanup(&inquiry->vm);
    arena_cleanup(&inquiry->arena);
    json_object_put(inquiry->chain);
}

static json_object *add_link(struct inquiry *inquiry, const char *kind, const char *name,
                             const char *reason, const char *message)
{
    char *shown = arena_strdup(&inquiry->arena, text_or(message, ""));
    const char *subject = name ? arena_printf(&inquiry->arena, "%s/%s", kind, name) : kind;

    text_make_printable(shown);
    json_object *link =
        JOBJ({"subject", jstr(subject)}, {"reason", jstr(text_or(reason, "Unknown"))},
             {"message", jstr(shown)});
    jappend(inquiry->chain, link);
    return link;
}

static bool is_cause(const struct inquiry *inquiry, const char *reasons)
{
    return text_has_word(reasons, jget_str(inquiry->cause, "reason"));
}

/* What cannot be read is a link too. The caller owns the result. */
static json_object *fetch(struct inquiry *inquiry, const char *resource, const char *kind,
                          const char *name)
{
    json_object *object = NULL;
    struct error err;

    if (!kube_is_object_name(text_or(name, "")))
        return NULL;
    if (kubectl_json(inquiry->vm.arguments, WORDS("get", resource, name), &object, &err) < 0)
        add_link(inquiry, kind, name, err.code == -ENOENT ? "NotFound" : "Unreadable",
                 error_text(&err));
    return object;
}

static void follow_claim(struct inquiry *inquiry, const char *name)
{
    CLEANUP(json) json_object *claim = fetch(inquiry, "gpuclaims." API_GROUP, "gpuclaim", name);

    if (!claim)
        return;

    json_object *link =
        add_link(inquiry, "gpuclaim", name, condition_text(claim, "Bound", "reason"),
                 condition_text(claim, "Bound", "message"));
    bool holds = text_equal(condition_text(claim, "Bound", "status"), "True");
    if (holds ? text_has_word("Moving CannotMove", jget_str(link, "reason"))
              : is_cause(inquiry, "WaitingForClaim"))
        inquiry->cause = link;
}

/* What keeps a kubelet from starting a pod, such as a volume, shows only in Events. */
static void follow_kubelet(struct inquiry *inquiry, json_object *pod)
{
    const char *selector =
        arena_printf(&inquiry->arena, "--field-selector=type=Warning,involvedObject.uid=%s",
                     jget_str(pod, "metadata.uid"));
    CLEANUP(json) json_object *events = NULL;
    json_object *latest = NULL;
    struct error ignored;

    kubectl_json(inquiry->vm.arguments, WORDS("get", "events", selector), &events, &ignored);
    JSON_FOREACH(event, jget(events, "items")) {
        if (!text_has_word("Unhealthy FailedScheduling MissingClusterDNS",
                           jget_str(event, "reason")))
            latest = event;
    }
    if (latest)
        add_link(inquiry, "kubelet", NULL, jget_str(latest, "reason"), jget_str(latest, "message"));
}

/* A launcher has no way to put this into the VM's status. */
static void follow_guest(struct inquiry *inquiry)
{
    CLEANUP(buffer) struct buffer output = {0};
    struct error ignored;

    if (!is_cause(inquiry, "Running GuestNotReady"))
        return;
    guest_read(&inquiry->vm, "state", &output, &ignored);

    CLEANUP(json) json_object *state = json_from_text(buffer_text(&output));
    if (jget_bool(state, "diskFull"))
        inquiry->cause =
            add_link(inquiry, "launcher", NULL, "DiskFull",
                     "The guest is frozen, because there is no room for what it writes.");
}

static void follow_pod(struct inquiry *inquiry, const char *name)
{
    CLEANUP(json) json_object *pod = fetch(inquiry, "pods", "pod", name);
    const char *node = jget_str(pod, "spec.nodeName");

    if (!pod)
        return;

    add_link(inquiry, "pod", name, jget_str(pod, "status.phase"), jget_str(pod, "status.message"));
    if (!node) {
        add_link(inquiry, "scheduler", NULL,
                 text_or(condition_text(pod, "PodScheduled", "reason"), "Silent"),
                 condition_text(pod, "PodScheduled", "message"));
        return;
    }

    add_link(inquiry, "scheduler", NULL, "Scheduled",
             arena_printf(&inquiry->arena, "On node %s.", node));
    if (jget(inquiry->vm.json, "status.startedAt")) {
        follow_guest(inquiry);
        return;
    }
    follow_kubelet(inquiry, pod);

    CLEANUP(heap) char *message = launcher_last_message(&inquiry->vm, NULL);
    if (message)
        add_link(inquiry, "launcher", NULL, "Preparing", message);
}

static void follow_last_run(struct inquiry *inquiry, json_object *last_run)
{
    const char *reason = jget_str(last_run, "reason");
    json_object *link = add_link(inquiry, "launcher", NULL, reason, jget_str(last_run, "message"));

    if (is_cause(inquiry, "BackOff"))
        inquiry->cause = link;
}

static void inquire(struct inquiry *inquiry)
{
    json_object *vm = inquiry->vm.json;

    inquiry->cause =
        add_link(inquiry, "virtualmachine", inquiry->vm.name,
                 text_or(condition_text(vm, "Ready", "reason"), "NotSeen"),
                 text_or(condition_text(vm, "Ready", "message"), "It has no status yet."));
    JSON_FOREACH(gpu, jget(vm, "spec.instance.gpus"))
        follow_claim(inquiry, jget_str(gpu, "claimName"));

    if (jget(vm, "status.vmPodName"))
        follow_pod(inquiry, jget_str(vm, "status.vmPodName"));
    else if (jget(vm, "status.lastRun"))
        follow_last_run(inquiry, jget(vm, "status.lastRun"));
}

static void print_answer(json_object *answer)
{
    int depth = 0;

    JSON_FOREACH(link, jget(answer, "chain")) {
        const char *message = jget_str(link, "message");

        printf("%s%s: %s%s%s\n", depth++ ? "-> " : "", jget_str(link, "subject"),
               jget_str(link, "reason"), message[0] ? ". " : "", message);
    }
    if (jget(answer, "cause"))
        printf("\nCause: %s\n", jget_str(answer, "cause.message"));
    else
        puts("\nNothing is wrong.");
    if (jget(answer, "cure"))
        printf("Cure:  %s\n", jget_str(answer, "cure"));
}

int command_why(const struct arguments *arguments, struct error *err)
{
    CLEANUP(inquiry) struct inquiry inquiry = {.chain = json_object_new_array()};

    if (vm_handle_open(&inquiry.vm, arguments, arguments->words.items[1], err) < 0)
        return error_code(err);
    inquire(&inquiry);

    const char *cure = cure_for(jget_str(inquiry.cause, "reason"));
    bool is_well = is_cause(&inquiry, "Running");
    if (is_well && text_equal(condition_text(inquiry.vm.json, "RestartRequired", "status"), "True"))
        cure = "Its spec has changed; `kubectl davit restart` applies that.";

    CLEANUP(json)
    json_object *answer =
        JOBJ({"chain", json_object_get(inquiry.chain)},
             {"cause", is_well ? NULL : json_object_get(inquiry.cause)}, {"cure", jstr(cure)});
    if (arguments->output == OUTPUT_DEFAULT)
        print_answer(answer);
    else
        print_object(answer, arguments->output);
    return 0;
}
