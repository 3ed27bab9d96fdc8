#include "controller/enforcement/watches.h"

#include "cluster/cluster.h"

static void the_configuration(const struct kube_change *change, const struct kube_keys *keys,
                              const void *userdata)
{
    const struct cluster *cluster = userdata;

    (void)change;
    kube_keys_add_all(keys, kube_cache_all(cluster->webhooks));
}

static void all_policies(const struct kube_change *change, const struct kube_keys *keys,
                         const void *userdata)
{
    const struct cluster *cluster = userdata;

    (void)change;
    kube_keys_add_all(keys, kube_cache_all(cluster->policies));
}

const struct kube_watch pod_webhook_watches[] = {
    {KUBE_FOR, &webhook_configuration_kind, .filter = kube_object_still_exists},
    {KUBE_WATCHES, &class_kind, the_configuration, kube_generation_changed},
    {0},
};

const struct kube_watch policy_watches[] = {
    {KUBE_FOR, &policy_kind, .filter = kube_object_still_exists},
    {KUBE_WATCHES, &class_kind, all_policies, kube_generation_changed},
    /* A policy is updated only once the webhook is current. */
    {KUBE_WATCHES, &webhook_configuration_kind, all_policies},
    {0},
};
