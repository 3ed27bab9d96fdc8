#include "cluster/node_record.h"

const struct json_shape node_record_shape[] = {
    KEEP_OF("metadata", JSON_SHAPE(KEEP_IDENTITY, KEEP("labels"))),
    KEEP("spec"),
    KEEP_OF("status", JSON_SHAPE(KEEP("allocatable"))),
    {0},
};

bool node_record_decode(json_object *json, struct kube_object *object)
{
    struct node_record *node = (struct node_record *)object;

    node->allocatable = resource_counts_from_list(jget(json, "status.allocatable"), &object->arena);
    if (node->allocatable.len > 0)
        node->traits = node_traits_decode(json, &object->arena);
    return true;
}
