#include "resolve/node_match.h"

#include "base/text.h"

static void mix(struct node_traits *traits, const char *text)
{
    traits->digest = traits->digest * 31 + text_hash(text);
}

static const char *keep(struct node_traits *traits, const char *text, struct arena *arena)
{
    mix(traits, text_or(text, ""));
    return arena_strdup(arena, text_or(text, ""));
}

static void read_labels(json_object *source, struct node_traits *traits, struct arena *arena)
{
    if (!json_object_is_type(source, json_type_object))
        return;

    struct node_label *labels =
        arena_alloc(arena, json_object_object_length(source), sizeof(*labels));
    json_object_object_foreach(source, key, value) {
        struct node_label *label = &labels[traits->label_count++];
        label->key = keep(traits, key, arena);
        label->value = keep(traits, jas_str(value), arena);
    }
    traits->labels = labels;
}

static void read_taints(json_object *spec, struct node_traits *traits, struct arena *arena)
{
    json_object *source = jget(spec, "taints");
    struct node_taint *taints = arena_alloc(arena, jlen(source) + 1, sizeof(*taints));

    /* The scheduler obeys spec.unschedulable at once, while the matching taint appears only
     * later. */
    traits->cordoned = jget_bool(spec, "unschedulable");
    if (traits->cordoned) {
        taints[traits->taint_count++] = (struct node_taint){TAINT_CORDONED, "", "NoSchedule"};
        mix(traits, TAINT_CORDONED);
    }

    JSON_FOREACH(item, source) {
        if (text_equal(jget_str(item, "effect"), "PreferNoSchedule"))
            continue;
        struct node_taint *taint = &taints[traits->taint_count++];
        taint->key = keep(traits, jget_str(item, "key"), arena);
        taint->value = keep(traits, jget_str(item, "value"), arena);
        taint->effect = keep(traits, jget_str(item, "effect"), arena);
    }
    traits->taints = taints;
}

struct node_traits node_traits_decode(json_object *node, struct arena *arena)
{
    struct node_traits traits = {0};

    traits.name = keep(&traits, jget_str(node, "metadata.name"), arena);
    read_labels(jget(node, "metadata.labels"), &traits, arena);
    read_taints(jget(node, "spec"), &traits, arena);
    return traits;
}

const char *node_label(const struct node_traits *node, const char *key)
{
    for (size_t i = 0; i < node->label_count; i++) {
        if (text_equal(node->labels[i].key, key))
            return node->labels[i].value;
    }
    return NULL;
}

struct node_rules node_rules_of(json_object *pod_spec)
{
    json_object *affinity = jget(pod_spec, "affinity.nodeAffinity");

    return (struct node_rules){
        .selector = jget(pod_spec, "nodeSelector"),
        .required_terms =
            jget(affinity, "requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"),
        .preferred_terms = jget(affinity, "preferredDuringSchedulingIgnoredDuringExecution"),
        .tolerations = jget(pod_spec, "tolerations"),
        .volume_terms = jget(pod_spec, "volumeTerms"),
    };
}

static bool is_among(const char *value, json_object *values)
{
    JSON_FOREACH(item, values) {
        if (value && text_equal(jas_str(item), value))
            return true;
    }
    return false;
}

static bool compares(const char *value, const char *operation, json_object *values)
{
    const char *bound_text = jlen(values) == 1 ? jas_str(json_object_array_get_idx(values, 0)) : "";
    int64_t number = 0;
    int64_t bound = 0;

    if (!text_to_int(text_or(value, ""), INT64_MIN, INT64_MAX, &number) ||
        !text_to_int(text_or(bound_text, ""), INT64_MIN, INT64_MAX, &bound))
        return false;
    return text_equal(operation, "Gt") ? number > bound : number < bound;
}

static bool meets(const char *value, json_object *requirement)
{
    const char *operation = jget_str(requirement, "operator");
    json_object *values = jget(requirement, "values");

    if (text_equal(operation, "In"))
        return is_among(value, values);
    if (text_equal(operation, "NotIn"))
        return !is_among(value, values);
    if (text_equal(operation, "Exists"))
        return value != NULL;
    if (text_equal(operation, "DoesNotExist"))
        return value == NULL;
    return compares(value, operation, values);
}

static bool meets_term(const struct node_traits *node, json_object *term)
{
    json_object *on_labels = jget(term, "matchExpressions");
    json_object *on_name = jget(term, "matchFields");

    JSON_FOREACH(requirement, on_labels) {
        if (!meets(node_label(node, jget_str(requirement, "key")), requirement))
            return false;
    }
    JSON_FOREACH(requirement, on_name) {
        if (!meets(node->name, requirement))
            return false;
    }
    return jlen(on_labels) + jlen(on_name) > 0;
}

static bool meets_selector(const struct node_traits *node, json_object *selector)
{
    if (!json_object_is_type(selector, json_type_object))
        return true;

    json_object_object_foreach(selector, key, wanted) {
        const char *value = node_label(node, key);
        if (!value || !text_equal(value, jas_str(wanted)))
            return false;
    }
    return true;
}

static bool meets_any_term(const struct node_traits *node, json_object *terms)
{
    JSON_FOREACH(term, terms) {
        if (meets_term(node, term))
            return true;
    }
    return !terms;
}

static bool tolerates(json_object *tolerations, const struct node_taint *taint)
{
    JSON_FOREACH(toleration, tolerations) {
        bool any_value = text_equal(jget_str(toleration, "operator"), "Exists");

        if (text_equal(text_or(jget_str(toleration, "key"), taint->key), taint->key) &&
            text_equal(text_or(jget_str(toleration, "effect"), taint->effect), taint->effect) &&
            (any_value || text_equal(jget_str(toleration, "value"), taint->value)))
            return true;
    }
    return false;
}

static const char *find_objection(const struct node_traits *node, const struct node_rules *rules,
                                  bool heed_system_taints)
{
    if (!meets_selector(node, rules->selector))
        return "does not match its nodeSelector";
    if (!meets_any_term(node, rules->required_terms))
        return "does not match its architecture or affinity";
    JSON_FOREACH(terms, rules->volume_terms) {
        if (!meets_any_term(node, terms))
            return "cannot reach its volumes";
    }

    for (size_t i = 0; i < node->taint_count; i++) {
        const struct node_taint *taint = &node->taints[i];

        if (!heed_system_taints && text_starts_with(taint->key, SYSTEM_TAINT_PREFIX))
            continue;
        if (!tolerates(rules->tolerations, taint))
            return text_equal(taint->key, TAINT_CORDONED) ? "is cordoned"
                                                          : "has a taint that it does not tolerate";
    }
    return NULL;
}

const char *node_objection(const struct node_traits *node, const struct node_rules *rules)
{
    return find_objection(node, rules, true);
}

bool node_could_suit(const struct node_traits *node, const struct node_rules *rules)
{
    return !find_objection(node, rules, false);
}

int64_t node_preference(const struct node_traits *node, const struct node_rules *rules)
{
    int64_t score = 0;

    JSON_FOREACH(term, rules->preferred_terms) {
        if (meets_term(node, jget(term, "preference")))
            score += jget_int(term, "weight");
    }
    return score;
}
