#include "api/own_kinds.h"
#include "base/text.h"
#include "controller/webhook/admit.h"

/* Anyone who reaches the port can ask, so the answer has counts and no names. */
static char *describe(const struct admit_context *context)
{
    CLEANUP(buffer) struct buffer list = {0};

    for (const struct own_kind *kind = own_kinds; kind->resource; kind++) {
        size_t count = context->count_objects(kind->resource, context->cluster.userdata);

        if (count == 0 || kind->holds_nothing)
            continue;
        buffer_separate(&list, ", ");
        buffer_printf(&list, "%zu %s", count, count == 1 ? kind->resource->kind : kind->plural);
    }
    return list.len > 0 ? xasprintf("Davit is still in use (%s).", list.data) : NULL;
}

/* Helm creates its pre-delete hook before it removes anything, so a refusal stops it. kubectl goes
 * on to the next object after a refusal, which would leave half of Davit, so a deletion gets only a
 * warning. The hook brings the remedy, since only the chart knows the release's name. */
enum admit_need admit_uninstall(struct admission_review *review,
                                const struct admit_context *context)
{
    CLEANUP(heap) char *use = describe(context);

    if (!use)
        return ADMIT_ANSWERED;

    if (review->object)
        review->failure =
            xasprintf("%s %s", use, text_or(jget_str(review->object, "data.remedy"), ""));
    else
        string_list_adopt(
            &review->warnings,
            xasprintf("%s Without Davit, GPUs are not held and claims cannot be deleted. "
                      "Install it again, or finish with `kubectl davit cleanup`.",
                      use));
    return ADMIT_ANSWERED;
}
