#include "base/text.h"
#include "controller/line_keeper.h"
#include "controller/vm_record.h"
#include "controller/watches.h"

/* A DataVolume has its claim's name, so one index serves both. */
static void on_named_change(const struct kube_change *change, void *userdata)
{
    enqueue_vms_naming(userdata, change->latest->key);
}

/* No VM names a PersistentVolume, but one may rule out the node of a VM's claims. */
static void on_volume_change(const struct kube_change *change, void *userdata)
{
    struct controller *controller = userdata;

    if (change->before && change->after)
        return;
    kind_enqueue_all(&controller->vms,
                     kube_cache_by_index(controller->vms.cache, VMS_BY_STATE, VM_PINNED));
    line_keeper_plan_soon(controller->line);
}

#define DECODER(name, kind)                                          \
    static bool name(json_object *json, struct kube_object *object)  \
    {                                                                \
        return related_decode(kind, json, (struct related *)object); \
    }

DECODER(decode_volume_claim, RELATED_VOLUME_CLAIM)
DECODER(decode_volume, RELATED_VOLUME)
DECODER(decode_data_volume, RELATED_DATA_VOLUME)
DECODER(decode_attachment, RELATED_ATTACHMENT)

const struct kube_cache_type related_cache_types[RELATED_KIND_COUNT] = {
    {sizeof(struct related), decode_volume_claim, .on_change = on_named_change},
    {sizeof(struct related), decode_volume, .on_change = on_volume_change},
    {sizeof(struct related), decode_data_volume, .on_change = on_named_change},
    {sizeof(struct related), decode_attachment, .on_change = on_named_change},
};
