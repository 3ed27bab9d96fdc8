#include "cli/why/why.h"

#include <string.h>

#include "api/gpu_claim.h"
#include "api/group.h"
#include "api/reason_info.h"
#include "api/refusal.h"
#include "api/vm_status.h"
#include "base/names.h"
#include "base/text.h"
#include "cli/common/guest_access.h"
#include "cli/common/migrations.h"
#include "cli/common/references.h"
#include "cli/why/answer.h"
#include "cli/why/console_check.h"

/* Warnings from Kubernetes that do not keep a scheduled pod from starting. */
#define IRRELEVANT_POD_EVENTS "Unhealthy FailedScheduling MissingClusterDNS"

struct inquiry {
    struct vm_handle vm;
    struct arena arena;
    json_object *chain;
    json_object *cause; /* One of the chain's links. */
    json_object *notes; /* Trouble beside the cause, each with its remedy. */
    bool lacks_console; /* The user may not read the console. */
};

static void inquiry_cleanup(struct inquiry *inquiry)
{
    vm_handle_cleanup(&inquiry->vm);
    arena_cleanup(&inquiry->arena);
    json_object_put(inquiry->chain);
    json_object_put(inquiry->notes);
}

/* The first release put this label inside the message of an evicted run. */
static void remove_inner_label(char *message)
{
    static const char label[] = ". Cause: ";
    char *found = strstr(message, label);

    if (found)
        memmove(found + strlen(". "), found + strlen(label), strlen(found + strlen(label)) + 1);
}

static json_object *link_new(struct inquiry *inquiry, const char *kind, const char *name,
                             const char *reason, const char *message)
{
    char *shown = arena_strdup(&inquiry->arena, text_or(message, ""));
    char *shown_reason = arena_strdup(&inquiry->arena, text_or(reason, "Unknown"));
    const char *subject = name ? arena_printf(&inquiry->arena, "%s/%s", kind, name) : kind;

    /* Each link is one line. */
    text_make_printable(shown);
    text_make_printable(shown_reason);
    remove_inner_label(shown);
    return JOBJ({"subject", jstr(subject)}, {"reason", jstr(shown_reason)},
                {"message", jstr(shown)});
}

static json_object *add_link(struct inquiry *inquiry, const char *kind, const char *name,
                             const char *reason, const char *message)
{
    json_object *link = link_new(inquiry, kind, name, reason, message);

    jappend(inquiry->chain, link);
    return link;
}

/* A link keeps its reason as text, since Kubernetes and later releases have reasons of their own.
 */
static enum reason reason_of(json_object *link)
{
    return reason_from_name(jget_str(link, "reason"));
}

/* NULL if there is none. The remedy for a refused pod depends on who refused it. */
static const char *remedy_for(json_object *link)
{
    enum reason reason = reason_of(link);
    const struct reason_info *info = reason_info(reason);
    bool may_be_refusal = reason == REASON_POD_REFUSED || reason == REASON_HOLDER_REFUSED ||
                          reason == REASON_CANNOT_MOVE;
    const char *remedy = may_be_refusal ? refusal_remedy(jget_str(link, "message")) : NULL;

    if (remedy || info->remedy)
        return text_or(remedy, info->remedy);
    return info->advice ? "Look this reason up in Davit's docs/troubleshooting.md." : NULL;
}

/* Consumes `link`, and drops it if its reason calls for nothing. */
static void add_note(struct inquiry *inquiry, json_object *link)
{
    jset(link, "remedy", jstr(remedy_for(link)));
    if (jget(link, "remedy"))
        jappend(inquiry->notes, link);
    else
        json_object_put(link);
}

/* The caller owns the result. For an object that cannot be read, adds a link that says so and
 * returns NULL. */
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

/* An attached claim has the reason Bound too, so the phase is shown, as by `kubectl get`. */
static const char *claim_state(json_object *claim)
{
    const char *reason = condition_text(claim, CLAIM_CONDITION_BOUND, "reason");

    if (reason_from_name(reason) == REASON_BOUND)
        return text_or(jget_str(claim, "status.phase"), reason);
    return reason;
}

static void follow_queue_and_room(struct inquiry *inquiry, const char *name, json_object *claim)
{
    const char *position = jget_str(claim, "status.queuePosition");

    if (position)
        add_link(inquiry, "queue", jget_str(claim, "spec.className"), "Waiting",
                 arena_printf(&inquiry->arena, "The claim's place in the queue is %s.", position));
    if (!text_equal(condition_text(claim, CLAIM_CONDITION_ROOM_KEPT, "status"), "False"))
        return;

    json_object *link =
        add_link(inquiry, "room", name, condition_text(claim, CLAIM_CONDITION_ROOM_KEPT, "reason"),
                 condition_text(claim, CLAIM_CONDITION_ROOM_KEPT, "message"));
    if (reason_of(link) == REASON_ROOM_TAKEN && reason_of(inquiry->cause) == REASON_UNSCHEDULABLE)
        inquiry->cause = link;
}

static void follow_claim(struct inquiry *inquiry, const char *name)
{
    CLEANUP(json) json_object *claim = fetch(inquiry, "gpuclaims." API_GROUP, "gpuclaim", name);

    if (!claim)
        return;

    json_object *link = add_link(inquiry, "gpuclaim", name, claim_state(claim),
                                 condition_text(claim, CLAIM_CONDITION_BOUND, "message"));
    bool holds = text_equal(condition_text(claim, CLAIM_CONDITION_BOUND, "status"), "True");
    bool must_move = reason_of(link) == REASON_MOVING || reason_of(link) == REASON_CANNOT_MOVE;
    bool vm_waits = reason_of(inquiry->cause) == REASON_WAITING_FOR_CLAIM;
    if (holds ? must_move : vm_waits)
        inquiry->cause = link;
    follow_queue_and_room(inquiry, name, claim);
}

/* A kubelet says only in Events why it cannot start a pod, for example that a volume does not
 * mount. */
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
        if (!text_has_word(IRRELEVANT_POD_EVENTS, jget_str(event, "reason")))
            latest = event;
    }
    if (latest)
        add_link(inquiry, "kubelet", NULL, jget_str(latest, "reason"), jget_str(latest, "message"));
}

/* Asks the launcher whether a disk is full, since an old one cannot put that in the VM's status. */
static void follow_guest(struct inquiry *inquiry)
{
    CLEANUP(buffer) struct buffer output = {0};
    enum reason reason = reason_of(inquiry->cause);
    struct error ignored;

    if (reason != REASON_RUNNING && reason != REASON_GUEST_NOT_READY)
        return;
    guest_read(&inquiry->vm, "state", &output, &ignored);

    CLEANUP(json) json_object *state = json_from_text(buffer_text(&output));
    if (jget_bool(state, "diskFull"))
        inquiry->cause =
            add_link(inquiry, "launcher", NULL, reason_name(REASON_DISK_FULL),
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
        enum reason reason = condition_reason(inquiry->vm.json, VM_CONDITION_READY);
        bool vm_quotes_it = reason == REASON_WAITING_FOR_GPU || reason == REASON_UNSCHEDULABLE;

        add_link(inquiry, "scheduler", NULL,
                 text_or(condition_text(pod, "PodScheduled", "reason"), "Silent"),
                 vm_quotes_it ? NULL : condition_text(pod, "PodScheduled", "message"));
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
        add_link(inquiry, "launcher", NULL, reason_name(REASON_PREPARING), message);
}

static void follow_last_run(struct inquiry *inquiry, json_object *last_run)
{
    const char *reason = jget_str(last_run, "reason");
    json_object *link = add_link(inquiry, "launcher", NULL, reason, jget_str(last_run, "message"));

    if (reason_of(inquiry->cause) != REASON_BACK_OFF)
        return;

    /* The VM's own message starts by quoting the run's. */
    const char *message = jget_str(inquiry->cause, "message");
    const char *quote = arena_printf(&inquiry->arena, "%s: %s ", jget_str(link, "reason"),
                                     jget_str(link, "message"));
    if (text_starts_with(message, quote))
        jset(inquiry->cause, "message", jstr(message + strlen(quote)));
    inquiry->cause = link;
}

/* Whether the cause so far says only that the guest runs badly, or how its run ended. */
static bool console_knows_better(const struct inquiry *inquiry)
{
    json_object *vm = inquiry->vm.json;
    enum reason reason = reason_of(inquiry->cause);

    if (jget(vm, "status.startedAt"))
        return reason == REASON_RUNNING || reason == REASON_GUEST_NOT_READY;
    return !jget_bool(vm, "status.lastRun.succeeded") &&
           reason == reason_from_name(jget_str(vm, "status.lastRun.reason"));
}

/* A disk that is not raw comes last, because it explains a panic or a prompt too. */
static void follow_console(struct inquiry *inquiry)
{
    const struct console_check check = console_check(&inquiry->vm, &inquiry->arena);
    const struct obstacle faults[] = {check.dead_end, check.foreign_disk};
    const char *run = jget(inquiry->vm.json, "status.startedAt") ? NULL : "previous";
    bool is_cause = console_knows_better(inquiry);

    inquiry->lacks_console = check.refusal;
    if (check.refusal)
        add_link(inquiry, "console", run, "Unreadable", check.refusal);

    for (size_t i = 0; i < ARRAY_LEN(faults); i++) {
        if (faults[i].reason == REASON_NONE)
            continue;

        json_object *link =
            add_link(inquiry, "console", run, reason_name(faults[i].reason), faults[i].message);
        if (is_cause)
            inquiry->cause = link;
    }
}

/* The condition says more than the scheduler does, and is the only news about a running guest's
 * volumes. */
static void follow_volumes(struct inquiry *inquiry)
{
    json_object *vm = inquiry->vm.json;
    const char *reason = condition_text(vm, VM_CONDITION_VOLUME_PENDING, "reason");
    enum reason cause = reason_of(inquiry->cause);

    if (text_empty(reason) || reason_from_name(reason) == cause)
        return;

    json_object *link = add_link(inquiry, "volumes", inquiry->vm.name, reason,
                                 condition_text(vm, VM_CONDITION_VOLUME_PENDING, "message"));
    if (cause == REASON_RUNNING || reason_from_name(reason) == REASON_VOLUME_UNBOUND)
        inquiry->cause = link;
}

/* Any condition reports trouble, or a wait, if the table of reasons has a remedy for it. */
static void follow_conditions(struct inquiry *inquiry)
{
    JSON_FOREACH(condition, jget(inquiry->vm.json, "status.conditions")) {
        const char *type = jget_str(condition, "type");
        const char *reason = jget_str(condition, "reason");
        const char *message = jget_str(condition, "message");

        /* A guest that cannot migrate is in no trouble until someone wants it moved. */
        if (text_has_word(VM_CONDITION_READY " " VM_CONDITION_MIGRATABLE, type) ||
            text_empty(reason))
            continue;

        /* A reason of a later release, or of another controller, is shown and not judged. */
        if (reason_from_name(reason) == REASON_NONE)
            add_link(inquiry, "condition", type, reason, message);
        else
            add_note(inquiry, link_new(inquiry, "condition", type, reason, message));
    }
}

static void follow_spec(struct inquiry *inquiry)
{
    CLEANUP(string_list) struct string_list faults = {0};
    int64_t observed = jget_int(inquiry->vm.json, "status.observedGeneration");

    if (observed > 0 && observed < jget_int(inquiry->vm.json, "metadata.generation"))
        add_note(inquiry, link_new(inquiry, "spec", NULL, reason_name(REASON_NOT_SEEN),
                                   "The controller has not acted on the latest edit yet."));

    vm_check_references(&inquiry->vm, &faults);
    for (size_t i = 0; i < faults.len; i++)
        add_note(inquiry, link_new(inquiry, "spec", NULL, reason_name(REASON_REFERENCE_UNUSABLE),
                                   faults.items[i]));
}

static void follow_hot_volumes(struct inquiry *inquiry)
{
    JSON_FOREACH(volume, jget(inquiry->vm.json, "status.volumeStatus")) {
        enum reason cause = reason_of(inquiry->cause);

        if (!jget_str(volume, "reason"))
            continue;

        json_object *link = add_link(inquiry, "volume", jget_str(volume, "name"),
                                     jget_str(volume, "reason"), jget_str(volume, "message"));
        if (cause == REASON_RUNNING || cause == REASON_DISK_ERROR)
            inquiry->cause = link;
    }
}

/* Returns the migration's link. */
static json_object *follow_migration(struct inquiry *inquiry, json_object *migration)
{
    const char *type = MIGRATION_CONDITION_SUCCEEDED;
    json_object *state = jget(inquiry->vm.json, "status.migration");
    json_object *link =
        add_link(inquiry, "virtualmachinemigration", jget_str(migration, "metadata.name"),
                 text_or(condition_text(migration, type, "reason"), reason_name(REASON_NOT_SEEN)),
                 text_or(condition_text(migration, type, "message"), "It has no status yet."));

    if (!text_equal(jget_str(state, "uid"), jget_str(migration, "metadata.uid")) ||
        migration_phase_in(state) > MIGRATION_SCHEDULED)
        return link;

    const char *name = jget_str(state, "targetVMPodName");
    CLEANUP(json) json_object *target = fetch(inquiry, "pods", "pod", name);
    if (target) {
        add_link(inquiry, "pod", name, jget_str(target, "status.phase"), NULL);
        follow_kubelet(inquiry, target);
    }
    return link;
}

/* Only a VM that has this condition can have a migration under way. */
static void follow_migrations(struct inquiry *inquiry)
{
    CLEANUP(json) json_object *unfinished = NULL;
    struct error ignored;

    if (text_equal(condition_text(inquiry->vm.json, VM_CONDITION_MIGRATABLE, "status"), "True"))
        migrations_list_unfinished(&inquiry->vm, &unfinished, &ignored);
    JSON_FOREACH(migration, unfinished)
        add_note(inquiry, json_object_get(follow_migration(inquiry, migration)));
}

static int inquire_about_migration(struct inquiry *inquiry, const struct arguments *arguments,
                                   const char *name, struct error *err)
{
    CLEANUP(json) json_object *migration = NULL;
    struct error ignored;

    if (!kube_is_object_name(name))
        return error_set(err, -EINVAL, "\"%s\" is not the name of a migration", name);

    const char *resource = "virtualmachinemigrations." API_GROUP;
    const char *virtinks = "virtualmachinemigrations." VIRTINK_GROUP;
    if (kubectl_json(arguments, WORDS("get", resource, name), &migration, err) < 0 &&
        kubectl_json(arguments, WORDS("get", virtinks, name), &migration, &ignored) < 0)
        return error_code(err);

    const char *vm_name = arena_strdup(&inquiry->arena, jget_str(migration, "spec.vmName"));
    vm_handle_open(&inquiry->vm, arguments, text_or(vm_name, ""), &ignored);
    inquiry->cause = follow_migration(inquiry, migration);
    return 0;
}

static void follow_suspension(struct inquiry *inquiry)
{
    json_object *suspension = jget(inquiry->vm.json, "status.suspension");

    if (text_equal(jget_str(suspension, "phase"), "Failed"))
        add_note(inquiry, link_new(inquiry, "suspension", NULL, reason_name(REASON_SUSPEND_FAILED),
                                   jget_str(suspension, "message")));
}

static void inquire(struct inquiry *inquiry)
{
    json_object *vm = inquiry->vm.json;

    inquiry->cause = add_link(
        inquiry, "virtualmachine", inquiry->vm.name,
        text_or(condition_text(vm, VM_CONDITION_READY, "reason"), reason_name(REASON_NOT_SEEN)),
        text_or(condition_text(vm, VM_CONDITION_READY, "message"), "It has no status yet."));
    follow_volumes(inquiry);
    follow_hot_volumes(inquiry);
    JSON_FOREACH(gpu, jget(vm, "spec.instance.gpus"))
        follow_claim(inquiry, jget_str(gpu, "claimName"));

    if (jget(vm, "status.vmPodName"))
        follow_pod(inquiry, jget_str(vm, "status.vmPodName"));
    else if (jget(vm, "status.lastRun"))
        follow_last_run(inquiry, jget(vm, "status.lastRun"));
    follow_console(inquiry);
    follow_migrations(inquiry);
    follow_conditions(inquiry);
    follow_suspension(inquiry);
    follow_spec(inquiry);
}

static int inquire_about(struct inquiry *inquiry, const struct arguments *arguments,
                         struct error *err)
{
    const char *operand = arguments->words.items[1];
    bool is_migration =
        text_starts_with(operand, "vmm/") || text_starts_with(operand, "virtualmachinemigration");

    if (is_migration && strchr(operand, '/'))
        return inquire_about_migration(inquiry, arguments, strchr(operand, '/') + 1, err);
    if (vm_handle_open(&inquiry->vm, arguments, operand, err) < 0)
        return error_code(err);
    inquire(inquiry);
    return 0;
}

/* What to say of a VM that has no cause; NULL if its notes speak for themselves. */
static const char *summary_of(const struct inquiry *inquiry)
{
    if (inquiry->lacks_console)
        return "The VM runs, but you may not read its console, where a failed boot would show.";
    return jlen(inquiry->notes) > 0 ? NULL : "Nothing is wrong.";
}

static int command_why(const struct arguments *arguments, struct error *err)
{
    CLEANUP(inquiry)
    struct inquiry inquiry = {.chain = json_object_new_array(), .notes = json_object_new_array()};

    if (inquire_about(&inquiry, arguments, err) < 0)
        return error_code(err);

    enum reason cause = reason_of(inquiry.cause);
    bool is_well = cause == REASON_RUNNING || cause == REASON_MIGRATION_SUCCEEDED;
    json_object *first_note = json_object_array_get_idx(inquiry.notes, 0);
    const char *remedy = is_well ? jget_str(first_note, "remedy") : remedy_for(inquiry.cause);

    /* "cure" is the first release's name for the remedy. */
    CLEANUP(json)
    json_object *answer =
        JOBJ({"chain", json_object_get(inquiry.chain)},
             {"cause", is_well ? NULL : json_object_get(inquiry.cause)}, {"remedy", jstr(remedy)},
             {"cure", jstr(remedy)}, {"notes", jnonempty(json_object_get(inquiry.notes))});
    if (arguments->output == OUTPUT_DEFAULT)
        answer_print(answer, summary_of(&inquiry), stdout);
    else
        print_object(answer, arguments->output);
    return 0;
}

const struct command why_command = {
    .name = "why",
    .run = command_why,
    ONE_VM,
    .flags.shared = "output",
    .summary = "Explain what a VM is waiting for, and what to do",
    .examples = EXAMPLE("Find the cause", "why trainer")
        EXAMPLE("Explain a migration", "why vmm/trainer-3f2a1"),
};
