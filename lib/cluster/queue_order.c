#include "cluster/queue_order.h"

#include <string.h>

#include "base/text.h"

enum queue_rank queue_rank_of(const struct gpu_claim *claim)
{
    if (claim->status.attached.pod_uid)
        return RANK_ATTACHED;
    return claim->status.bound_at ? RANK_LOST : RANK_NEW;
}

/* A claim that has no ticket yet stands where its ticket will put it. */
static int64_t queued_at(const struct gpu_claim *claim)
{
    return claim->status.ticket ? claim->status.queued_at : claim->meta.created_at;
}

static const char *ticket(const struct gpu_claim *claim)
{
    return text_or(claim->status.ticket, claim->meta.resource_version);
}

int queue_order_compare(const struct gpu_claim *a, const struct gpu_claim *b)
{
    if (queue_rank_of(a) != queue_rank_of(b))
        return queue_rank_of(a) < queue_rank_of(b) ? -1 : 1;
    if (queued_at(a) != queued_at(b))
        return queued_at(a) < queued_at(b) ? -1 : 1;

    int order = kube_version_compare(ticket(a), ticket(b));
    return order != 0 ? order : strcmp(a->meta.key, b->meta.key);
}
