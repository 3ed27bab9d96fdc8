#include "controller/queue/matcher.h"

#include <string.h>

#include "controller/queue/rule_source.h"

enum {
    /* This is enough for a thousand different selectors on 500 nodes. */
    NAMESPACE_ALLOWANCE = 3000000,
    STEPS_PER_BYTE = 3, /* To parse rules, print them and read them. */
};

struct shared_fit {
    struct node_fit *fit;
    uint64_t used_in; /* The last plan. */
};

/* A claim or a VM that a plan has asked about. */
struct subject {
    struct match match;
    struct arena arena;
    enum rule_source_kind kind;
    const char *key;
    const char *namespace;
    uint64_t stamp;
    size_t bytes;

    struct shared_fit *latest;   /* For the rules with `stamp`; NULL until they have been read. */
    struct shared_fit *answered; /* What `match` points into. */
    uint64_t asked_in;
    uint64_t worked_in;
    struct subject *asked_before; /* In the same plan. */
};

struct matcher {
    const struct cluster *cluster;
    struct node_table nodes;
    struct map subjects; /* By the object's UID, and for a second hold the migration's too. */
    struct map fits;     /* By the text of the rules. */
    uint64_t group_changes;
    uint64_t plan_number;

    /* The work for the current plan. */
    struct subject *last_asked;
    size_t asked_count;
    bool keeps_other_answers;
    struct subject **agenda;
    size_t agenda_len;
    size_t next_on_agenda;
    int64_t allowance;
    bool is_behind;
};

static void subject_free(void *value)
{
    struct subject *subject = value;

    arena_cleanup(&subject->arena);
    free(subject);
}

static void shared_fit_free(void *value)
{
    struct shared_fit *shared = value;

    node_fit_free(shared->fit);
    free(shared);
}

struct matcher *matcher_new(const struct cluster *cluster)
{
    struct matcher *matcher = NEW(struct matcher);

    matcher->cluster = cluster;
    return matcher;
}

void matcher_free(struct matcher *matcher)
{
    map_clear(&matcher->subjects, subject_free);
    map_clear(&matcher->fits, shared_fit_free);
    node_table_cleanup(&matcher->nodes);
    free(matcher->agenda);
    free(matcher);
}

void matcher_note_group_change(struct matcher *matcher)
{
    matcher->group_changes++;
}

bool matcher_is_behind(const struct matcher *matcher)
{
    return matcher->is_behind;
}

/* Asking */

const struct node_table *matcher_begin(struct matcher *matcher, bool will_ask)
{
    free(STEAL(matcher->agenda));
    matcher->plan_number++;
    matcher->is_behind = false;
    matcher->last_asked = NULL;
    matcher->asked_count = 0;
    matcher->keeps_other_answers = false;
    if (will_ask)
        node_table_update(&matcher->nodes, matcher->cluster->nodes);
    return &matcher->nodes;
}

void matcher_keep_other_answers(struct matcher *matcher)
{
    matcher->keeps_other_answers = true;
}

static const struct match *ask(struct matcher *matcher, enum rule_source_kind kind,
                               const struct kube_object *object, const char *id, uint64_t stamp)
{
    struct subject *subject = map_get(&matcher->subjects, id);

    if (!subject) {
        subject = NEW(struct subject);
        subject->kind = kind;
        subject->key = arena_strdup(&subject->arena, object->key);
        subject->namespace = arena_strdup(&subject->arena, object->namespace);
        map_put(&matcher->subjects, id, subject);
    }
    if (!subject->asked_in || subject->stamp != stamp) {
        subject->stamp = stamp;
        subject->bytes = rule_source_bytes(kind, object);
        subject->latest = NULL;
        subject->match.is_invalid = false;
    }
    if (subject->asked_in != matcher->plan_number) {
        subject->asked_in = matcher->plan_number;
        subject->asked_before = matcher->last_asked;
        matcher->last_asked = subject;
        matcher->asked_count++;
    }
    return &subject->match;
}

const struct match *matcher_ask_claim(struct matcher *matcher, const struct gpu_claim *claim)
{
    return ask(matcher, RULES_OF_CLAIM, &claim->meta, claim->meta.uid,
               claim_rules_stamp(matcher->cluster, claim));
}

const struct match *matcher_ask_second_hold(struct matcher *matcher, const struct gpu_claim *claim,
                                            const char *migration_uid)
{
    CLEANUP(heap) char *id = xasprintf("%s %s", claim->meta.uid, migration_uid);

    return ask(matcher, RULES_OF_SECOND_HOLD, &claim->meta, id,
               claim_rules_stamp(matcher->cluster, claim));
}

const struct match *matcher_ask_vm(struct matcher *matcher, const struct vm_record *vm)
{
    uint64_t group_changes = vm->requires_anti_affinity ? matcher->group_changes : 0;

    return ask(matcher, RULES_OF_VM, &vm->meta, vm->meta.uid,
               vm_rules_stamp(matcher->cluster, vm) + group_changes);
}

/* The agenda */

/* Within a namespace the subjects take turns, and new ones go from the smallest to the largest. */
static int compare_urgency(const void *left, const void *right)
{
    const struct subject *a = *(struct subject *const *)left;
    const struct subject *b = *(struct subject *const *)right;
    int order = strcmp(a->namespace, b->namespace);

    if (order != 0)
        return order;
    if (a->worked_in != b->worked_in)
        return a->worked_in < b->worked_in ? -1 : 1;
    return (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

static bool needs_work(const struct matcher *matcher, const struct subject *subject)
{
    if (subject->match.is_invalid)
        return false;
    return !subject->latest || subject->latest != subject->answered ||
           subject->latest->fit->version != matcher->nodes.version;
}

static void forget_unused(struct matcher *matcher)
{
    MAP_FOREACH(entry, &matcher->subjects) {
        struct subject *subject = entry->value;

        if (subject->asked_in != matcher->plan_number) {
            subject_free(map_remove(&matcher->subjects, entry->key));
            continue;
        }
        if (subject->latest)
            subject->latest->used_in = matcher->plan_number;
        if (subject->answered)
            subject->answered->used_in = matcher->plan_number;
    }
    MAP_FOREACH(entry, &matcher->fits) {
        const struct shared_fit *shared = entry->value;

        if (shared->used_in != matcher->plan_number)
            shared_fit_free(map_remove(&matcher->fits, entry->key));
    }
}

static void make_agenda(struct matcher *matcher)
{
    matcher->agenda = xcalloc(matcher->asked_count + 1, sizeof(struct subject *));
    matcher->agenda_len = 0;
    matcher->next_on_agenda = 0;
    matcher->allowance = NAMESPACE_ALLOWANCE;

    for (struct subject *subject = matcher->last_asked; subject; subject = subject->asked_before) {
        if (needs_work(matcher, subject))
            matcher->agenda[matcher->agenda_len++] = subject;
    }
    qsort(matcher->agenda, matcher->agenda_len, sizeof(struct subject *), compare_urgency);
}

static void move_on(struct matcher *matcher)
{
    const struct subject *last = matcher->agenda[matcher->next_on_agenda++];
    const struct subject *next = matcher->agenda[matcher->next_on_agenda];

    if (next && strcmp(next->namespace, last->namespace) != 0)
        matcher->allowance = NAMESPACE_ALLOWANCE;
}

/* Working */

static void read_rules(struct matcher *matcher, struct subject *subject, int64_t *steps)
{
    CLEANUP(json)
    json_object *rules = rule_source_read(matcher->cluster, subject->kind, subject->key);
    const char *text = json_text(rules);

    *steps -= STEPS_PER_BYTE * (int64_t)MAX(subject->bytes, strlen(text));
    if (!rules) {
        subject->answered = NULL;
        subject->match = (struct match){.is_invalid = true};
        return;
    }

    subject->latest = map_get(&matcher->fits, text);
    if (!subject->latest) {
        subject->latest = NEW(struct shared_fit);
        subject->latest->fit = node_fit_new(rules);
        map_put(&matcher->fits, text, subject->latest);
    }
}

static void work_on(struct matcher *matcher, struct subject *subject, int64_t *steps)
{
    subject->worked_in = matcher->plan_number;
    if (!subject->latest)
        read_rules(matcher, subject, steps);
    if (subject->latest && node_fit_update(subject->latest->fit, &matcher->nodes, steps)) {
        subject->answered = subject->latest;
        subject->match.fit = subject->answered->fit;
    }
}

bool matcher_work(struct matcher *matcher, int64_t *steps)
{
    if (!matcher->agenda) {
        if (!matcher->keeps_other_answers)
            forget_unused(matcher);
        make_agenda(matcher);
    } else if (matcher->next_on_agenda < matcher->agenda_len) {
        node_table_borrow(&matcher->nodes, matcher->cluster->nodes);
    }

    while (*steps > 0 && matcher->next_on_agenda != matcher->agenda_len) {
        struct subject *subject = matcher->agenda[matcher->next_on_agenda];
        int64_t steps_before = *steps;

        if (matcher->allowance > 0)
            work_on(matcher, subject, steps);
        matcher->allowance -= steps_before - *steps;

        bool is_done = !needs_work(matcher, subject);
        if (is_done || matcher->allowance <= 0) {
            matcher->is_behind |= !is_done;
            move_on(matcher);
        }
    }
    return matcher->next_on_agenda == matcher->agenda_len;
}
